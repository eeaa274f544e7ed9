/* A loop without a pragma runs while a broadcast is pending. As a kernel it would cost the other loop
 * its place on the device, so it stays.
 * ranks: 2
 * serial: 0
 * launches: 10
 */
#include <mpi.h>
#include <stdio.h>

#define N 4000

static double u[N + 1], v[N];

int main(int argc, char **argv)
{
    double sum = 0, total;
    int rank;
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    for (int step = 0; step < 10; step++) {
#pragma omp parallel for
        for (int i = 0; i < N; i++)
            v[i] = 0.5 * u[i + 1] + i % 5 + rank;
        u[N] = v[0];
        MPI_Ibcast(&u[N], 1, MPI_DOUBLE, 1, MPI_COMM_WORLD, &request);
        for (int i = 0; i < N; i++)
            u[i] = v[i];
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < N; i++)
        sum += u[i] * (i % 7 + 1);
    MPI_Reduce(&sum, &total, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%.12e\n", total);
    MPI_Finalize();
    return 0;
}
