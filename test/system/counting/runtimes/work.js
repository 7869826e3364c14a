// Runs long enough to be compiled while it runs. The argument is a library that opens the adapter.
try {
    process.dlopen({ exports: {} }, process.argv[2]);
} catch (error) {
    // It is no addon, but its constructor has run.
    if (!error.message.includes("self-register")) throw error;
}
const counts = new Map();
let hash = 1;
for (let step = 0; step < 500000; step++) {
    counts.set(step % 997, (counts.get(step % 997) ?? 0) + (hash >>> 20));
    hash = (Math.imul(hash, 31) + counts.get(step % 997)) >>> 0;
}
console.log("result " + hash);
