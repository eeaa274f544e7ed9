/* Host loops pack a column of a ring of ranks and unpack the one that arrives. Only those move.
 * A loop that may call MPI_Abort runs on the device.
 * ranks: 2
 * options: --keep-serial-loops
 * to-device: 120000
 * to-host: 120000
 */
#include <mpi.h>
#include <stdio.h>

#define ROWS 300
#define COLUMNS 128

static double u[ROWS][COLUMNS], v[ROWS][COLUMNS];

int main(int argc, char **argv)
{
    double out[ROWS], in[ROWS], sum = 0, total;
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
#pragma omp parallel for
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < COLUMNS; j++)
            u[i][j] = (i * 3 + j * 5 + rank * 11) % 17;

    for (int step = 0; step < 50; step++) {
        for (int i = 0; i < ROWS; i++)
            out[i] = u[i][COLUMNS - 1];
        MPI_Sendrecv(out, ROWS, MPI_DOUBLE, (rank + 1) % ranks, 0, in, ROWS, MPI_DOUBLE,
                     (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < ROWS; i++)
            u[i][0] = in[i];
#pragma omp parallel for
        for (int i = 0; i < ROWS; i++)
            for (int j = 1; j < COLUMNS; j++)
                v[i][j] = 0.3 * u[i][j] + 0.7 * u[i][j - 1];
#pragma omp parallel for
        for (int i = 0; i < ROWS; i++)
            for (int j = 1; j < COLUMNS; j++) {
                if (v[i][j] < 0)
                    MPI_Abort(MPI_COMM_WORLD, 3);
                u[i][j] = v[i][j];
            }
    }

#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < ROWS; i++)
        for (int j = 1; j < COLUMNS; j++)
            sum += u[i][j] * (j + rank);
    MPI_Reduce(&sum, &total, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%.12e\n", total);
    MPI_Finalize();
    return 0;
}
