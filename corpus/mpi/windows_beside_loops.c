/* Other ranks read and write a window while its owner makes no window call, also while a loop
 * writes elsewhere in it through subscripts that have no exact range.
 * ranks: 2
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define N 1000

static double sum(const double *v)
{
    double total = 0;
#pragma omp parallel for reduction(+ : total)
    for (int i = 0; i < N; i++)
        total += v[i];
    return total;
}

static void stir_upper_half(double *v)
{
#pragma omp parallel for
    for (int i = 0; i < N / 2; i++)
        v[N / 2 + i * 7 % (N / 2)] += i;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Win window;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double *field = calloc(N, sizeof *field), *fetched = calloc(N, sizeof *fetched), total = 0;
    stir_upper_half(field);
    MPI_Win_create(field, N * sizeof *field, sizeof *field, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    for (int step = 1; step <= 3; step++) {
        double value = 100 * step + rank;
        MPI_Win_lock(MPI_LOCK_SHARED, 1 - rank, 0, window);
        MPI_Put(&value, 1, MPI_DOUBLE, 1 - rank, step, 1, MPI_DOUBLE, window);
        stir_upper_half(field);
        MPI_Win_unlock(1 - rank, window);
        MPI_Barrier(MPI_COMM_WORLD);
        total += sum(field);
        MPI_Win_lock(MPI_LOCK_SHARED, 1 - rank, 0, window);
        MPI_Get(fetched, 10, MPI_DOUBLE, 1 - rank, N - 10, 10, MPI_DOUBLE, window);
        stir_upper_half(fetched);
        MPI_Win_unlock(1 - rank, window);
        total += sum(fetched);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("%.1f\n", total);
    MPI_Win_free(&window);
    return MPI_Finalize();
}
