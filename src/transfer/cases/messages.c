/* MPI calls announce their own buffers, and what they send is not discarded before them. */
#include <mpi.h>

void step(double *u, int n, int peer)
{
+    OMP2GPU_ENTRY_POINT;
    MPI_Request requests[2];
#pragma omp parallel for
    for (int i = 1; i <= n; i++)
        u[i] += 1;
    MPI_Irecv(u, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(u + n, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
+    omp2gpu_host_writes(&u[1], n);
    for (int i = 1; i <= n; i++) {
        MPI_Send(u + i, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
        u[i] = 0;
    }
}
