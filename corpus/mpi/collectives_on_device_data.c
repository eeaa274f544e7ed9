/* Each collective finds current data, and what it leaves alone keeps the value that a kernel gave.
 * ranks: 3
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { SHARE = 600, N = 4 * SHARE };
#define ALL MPI_COMM_WORLD

static int rank;

/* Reports on both arrays, and leaves fresh values in them that only the device has. */
static void check(const char *call, long *a, long *b)
{
    static int turn;
    long sum = 0, seed = ++turn * 5 + rank;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < N; i++) {
        sum += (a[i] * 3 + b[i]) * (i % 89 + seed);
        a[i] = (i * seed) % 1009;
        b[i] = (i + seed) % 997;
    }
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, ALL);
    if (rank == 0)
        printf("%s %ld\n", call, sum);
}

int main(int argc, char **argv)
{
    long *a = calloc(N, sizeof *a), *b = calloc(N, sizeof *b);
    int counts[3] = {100, 0, 350}, starts[3] = {1900, 5, 700}, equal[3] = {90, 90, 90};
    MPI_Datatype every_other, every_tenth;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(ALL, &rank);
    MPI_Type_vector(SHARE, 1, 2, MPI_LONG, &every_other);
    MPI_Type_create_resized(MPI_LONG, 0, 10 * sizeof(long), &every_tenth);
    MPI_Type_commit(&every_other);
    MPI_Type_commit(&every_tenth);
    check("start", a, b);

    MPI_Bcast(a + 7, SHARE, MPI_LONG, 1, ALL);
    MPI_Bcast(b, 1, every_other, 2, ALL);
    check("broadcast", a, b);
    MPI_Bcast(b + 3, 200, every_tenth, 0, ALL);
    check("strided broadcast", a, b);
    MPI_Reduce(a, b, SHARE, MPI_LONG, MPI_SUM, 2, ALL);
    check("reduce", a, b);
    MPI_Reduce(rank == 1 ? MPI_IN_PLACE : a, a, SHARE, MPI_LONG, MPI_MAX, 1, ALL);
    MPI_Allreduce(MPI_IN_PLACE, b, SHARE, MPI_LONG, MPI_SUM, ALL);
    check("in place", a, b);
    MPI_Scan(a, b, SHARE, MPI_LONG, MPI_SUM, ALL);
    check("scan", a, b);
    MPI_Gather(a, SHARE, MPI_LONG, b, SHARE, MPI_LONG, 0, ALL);
    check("gather", a, b);
    MPI_Gatherv(a, counts[rank], MPI_LONG, b, counts, starts, MPI_LONG, 1, ALL);
    check("gatherv", a, b);
    MPI_Scatter(a, SHARE, MPI_LONG, rank == 2 ? MPI_IN_PLACE : b, SHARE, MPI_LONG, 2, ALL);
    check("scatter", a, b);
    MPI_Scatterv(a, counts, starts, MPI_LONG, b, counts[rank], MPI_LONG, 0, ALL);
    check("scatterv", a, b);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, a, SHARE, MPI_LONG, ALL);
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, b, counts, starts, MPI_LONG, ALL);
    check("allgather", a, b);
    MPI_Alltoall(a, SHARE, MPI_LONG, b, SHARE, MPI_LONG, ALL);
    check("alltoall", a, b);
    MPI_Alltoallv(a, equal, starts, MPI_LONG, b, equal, starts, MPI_LONG, ALL);
    check("alltoallv", a, b);
    MPI_Finalize();
    return 0;
}
