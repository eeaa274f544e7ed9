/* MPI buffers are announced by their count and datatype. */
#include <mpi.h>

void step(double *u, int n, int peer)
{
+    OMP2GPU_ENTRY_POINT;
    MPI_Request requests[2];
#pragma omp parallel for
    for (int i = 1; i <= n; i++)
        u[i] += 1;
+    omp2gpu_host_writes(u, 1);
    MPI_Irecv(u, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[0]);
+    omp2gpu_host_reads(&u[n], 1);
    MPI_Isend(u + n, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}
