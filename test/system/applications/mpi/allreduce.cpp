// Rank 0 prints the time of one allreduce.
#include <mpi.h>

#include <cstdio>

int main(int argc, char** argv) {
    constexpr int warm_up = 5;
    constexpr int repeats = 60;
    MPI_Init(&argc, &argv);
    int rank = 0;
    int sum = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double start = 0;
    for (int turn = -warm_up; turn < repeats; ++turn) {
        start = turn == 0 ? MPI_Wtime() : start;
        MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0) {
        std::printf("allreduce_ns %.0f\nsum %d\n", (MPI_Wtime() - start) / repeats * 1e9, sum);
    }
    MPI_Finalize();
}
