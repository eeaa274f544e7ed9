/* Heat flow on a 2-D grid of ranks. Columns travel as a derived datatype, and the interior is
 * updated while the halos are still arriving in the same allocation. Each rank has two neighbours,
 * so a step moves 2 x 200 doubles each way, and nothing else of the grid ever moves.
 * ranks: 4
 * to-device: 640000
 * to-host: 640000
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 200 };

static int north, south, west, east;
static MPI_Comm grid;
static MPI_Datatype column;

static void start_exchange(double *u, int n, MPI_Request *requests)
{
    int pitch = n + 2;
    MPI_Irecv(&u[1], n, MPI_DOUBLE, north, 0, grid, &requests[0]);
    MPI_Irecv(&u[(n + 1) * pitch + 1], n, MPI_DOUBLE, south, 1, grid, &requests[1]);
    MPI_Irecv(&u[pitch], 1, column, west, 2, grid, &requests[2]);
    MPI_Irecv(&u[pitch + n + 1], 1, column, east, 3, grid, &requests[3]);
    MPI_Isend(&u[n * pitch + 1], n, MPI_DOUBLE, south, 0, grid, &requests[4]);
    MPI_Isend(&u[pitch + 1], n, MPI_DOUBLE, north, 1, grid, &requests[5]);
    MPI_Isend(&u[pitch + n], 1, column, east, 2, grid, &requests[6]);
    MPI_Isend(&u[pitch + 1], 1, column, west, 3, grid, &requests[7]);
}

static void relax(const double *u, double *v, int pitch, int top, int bottom, int left, int right)
{
#pragma omp parallel for
    for (int i = top; i <= bottom; i++)
        for (int j = left; j <= right; j++)
            v[i * pitch + j] = 0.2 * (u[i * pitch + j] + u[(i - 1) * pitch + j] + u[(i + 1) * pitch + j] +
                                      u[i * pitch + j - 1] + u[i * pitch + j + 1]);
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 200, pitch = n + 2;
    int rank, ranks, sides[2] = {0, 0}, wraps[2] = {0, 0}, place[2];
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, 2, sides);
    MPI_Cart_create(MPI_COMM_WORLD, 2, sides, wraps, 0, &grid);
    MPI_Comm_rank(grid, &rank);
    MPI_Cart_coords(grid, rank, 2, place);
    MPI_Cart_shift(grid, 0, 1, &north, &south);
    MPI_Cart_shift(grid, 1, 1, &west, &east);
    MPI_Type_vector(n, 1, pitch, MPI_DOUBLE, &column);
    MPI_Type_commit(&column);

    double *u = malloc(sizeof *u * pitch * pitch), *v = malloc(sizeof *v * pitch * pitch);
    int first_row = place[0] * n, first_column = place[1] * n;
#pragma omp parallel for
    for (int i = 0; i < pitch; i++)
        for (int j = 0; j < pitch; j++)
            u[i * pitch + j] = v[i * pitch + j] = ((first_row + i) * 7 + (first_column + j) * 13) % 101;

    for (int step = 0; step < STEPS; step++) {
        MPI_Request requests[8];
        start_exchange(u, n, requests);
        relax(u, v, pitch, 2, n - 1, 2, n - 1);
        MPI_Waitall(8, requests, MPI_STATUSES_IGNORE);
        relax(u, v, pitch, 1, 1, 1, n);
        relax(u, v, pitch, n, n, 1, n);
        relax(u, v, pitch, 2, n - 1, 1, 1);
        relax(u, v, pitch, 2, n - 1, n, n);
        double *old = u;
        u = v;
        v = old;
    }

    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= n; j++)
            sum += u[i * pitch + j] * u[i * pitch + j] * (1 + (i + 3 * j + rank) % 5);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, grid);
    if (rank == 0)
        printf("weighted squares %.12e\n", sum);
    MPI_Type_free(&column);
    MPI_Finalize();
    return 0;
}
