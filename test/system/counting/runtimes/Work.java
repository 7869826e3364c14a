import java.util.TreeMap;

// Runs long enough to be compiled while it runs. The argument is a library that opens the adapter.
public class Work {
    public static void main(String[] arguments) {
        System.load(arguments[0]);
        TreeMap<Integer, Long> counts = new TreeMap<>();
        long hash = 1;
        for (int step = 0; step < 100_000; step++) {
            hash = hash * 31 + counts.merge(step % 997, hash >>> 40, Long::sum);
        }
        System.out.println("result " + hash);
    }
}
