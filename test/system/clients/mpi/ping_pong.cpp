// A ping-pong between the first and the last rank, and an allreduce. Rank 0 prints what it saw.
#include <mpi.h>

#include <cstdio>
#include <vector>

namespace {

// Each end adds one to every word. Returns half a round trip, in seconds.
double ping_pong(int rank, int last, std::vector<int>& words, int rounds) {
    const int count = static_cast<int>(words.size());
    const int peer = last - rank;
    const double start = MPI_Wtime();
    for (int turn = 0; turn < 2 * rounds && (rank == 0 || rank == last); ++turn) {
        if ((turn % 2 == 0) == (rank == 0)) {
            for (int& word : words) {
                ++word;
            }
            MPI_Send(words.data(), count, MPI_INT, peer, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(words.data(), count, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    return (MPI_Wtime() - start) / (2 * rounds);
}

// The bytes are not touched, so only the library's own copies can cost time.
double page_ping_pong(int rank, int last) {
    constexpr int rounds = 50;
    std::vector<char> page(4096);
    const int count = static_cast<int>(page.size());
    const double start = MPI_Wtime();
    for (int turn = 0; turn < 2 * rounds && (rank == 0 || rank == last); ++turn) {
        if ((turn % 2 == 0) == (rank == 0)) {
            MPI_Send(page.data(), count, MPI_CHAR, last - rank, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(page.data(), count, MPI_CHAR, last - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    return (MPI_Wtime() - start) / (2 * rounds);
}

long total_of(const std::vector<int>& words) {
    long total = 0;
    for (const int word : words) {
        total += word;
    }
    return total;
}

}  // namespace

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm host = MPI_COMM_NULL;
    int ranks_on_host = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &ranks_on_host);

    std::vector<int> small(1);
    std::vector<int> large(65536);
    ping_pong(rank, ranks - 1, large, 5);
    const double page_latency = page_ping_pong(rank, ranks - 1);
    const double latency = ping_pong(rank, ranks - 1, small, 100);

    std::vector<int> sums(1000, rank + 1);
    MPI_Allreduce(MPI_IN_PLACE, sums.data(), static_cast<int>(sums.size()), MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) {
        std::printf(
            "ranks %d\nranks_on_host %d\nsmall_total %ld\nlarge_total %ld\nsum_total %ld\nlatency_ns %.0f\n",
            ranks, ranks_on_host, total_of(small), total_of(large), total_of(sums), latency * 1e9);
        std::printf("page_latency_ns %.0f\n", page_latency * 1e9);
    }
    MPI_Finalize();
}
