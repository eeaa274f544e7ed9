/* A loop with indirect subscripts takes its whole array to the device while a message is due in a
 * part that it never uses. The message is sent only after that loop, and is shorter than its
 * buffer. Once the receive is complete, in whatever way, loops write to the buffer again.
 * ranks: 2
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { OWN = 4000, ROOM = 300, SENT = 200 };
enum { WAIT, TEST, ANY, SOME, PERSISTENT, WAYS };

static void finish(int way, MPI_Request *requests)
{
    int done = 0, index[2];
    if (way == TEST)
        while (!done)
            MPI_Test(&requests[1], &done, MPI_STATUS_IGNORE);
    else if (way == ANY)
        MPI_Waitany(2, requests, index, MPI_STATUS_IGNORE);
    else if (way == SOME)
        MPI_Waitsome(2, requests, &done, index, MPI_STATUSES_IGNORE);
    else
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    long *x = calloc(OWN + ROOM, sizeof *x);
    int rank, *order = malloc(OWN * sizeof *order);
    MPI_Request standing;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Recv_init(x + OWN, ROOM, MPI_LONG, 1 - rank, 0, MPI_COMM_WORLD, &standing);
    for (int i = 0; i < OWN; i++)
        order[i] = i * 7 % OWN;

    for (int turn = 0; turn < 2 * WAYS; turn++) {
        int way = turn % WAYS;
        MPI_Request requests[2] = {MPI_REQUEST_NULL, standing};
        if (way == PERSISTENT)
            MPI_Start(&requests[1]);
        else
            MPI_Irecv(x + OWN, ROOM, MPI_LONG, 1 - rank, 0, MPI_COMM_WORLD, &requests[1]);
#pragma omp parallel for
        for (int i = 0; i < OWN; i++)
            x[order[i]] += i * (rank + 2) + turn;
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Send(x + 50, SENT, MPI_LONG, 1 - rank, 0, MPI_COMM_WORLD);
        finish(way, requests);

        long sum = 0;
#pragma omp parallel for reduction(+ : sum)
        for (int i = 0; i < OWN + ROOM; i++) {
            sum += x[i] * (i % 13);
            x[i] = (x[i] + i) % 1000;
        }
        if (rank == 0)
            printf("%ld %ld %ld\n", sum, x[OWN + 1], x[OWN + ROOM - 1]);
    }
    MPI_Request_free(&standing);
    MPI_Finalize();
    return 0;
}
