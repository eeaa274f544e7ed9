/* A class holds MPI's handles beside its vectors, and the host keeps requests in a vector, compares
 * handles and reads a status. None of that moves more than the two ends of the line.
 * ranks: 2
 * to-device: 800
 * to-host: 800
 */
#include <cstdio>
#include <mpi.h>
#include <vector>

class Line {
    MPI_Comm comm;
    int n, peer;
    std::vector<double> u, v;

public:
    Line(int length, int rank) : comm(MPI_COMM_WORLD), n(length), peer(1 - rank), u(n + 2), v(n + 2)
    {
#pragma omp parallel for
        for (int i = 0; i < n + 2; i++)
            u[i] = v[i] = i * (rank + 2) % 23;
    }

    int exchange()
    {
        std::vector<MPI_Request> requests(4, MPI_REQUEST_NULL);
        MPI_Status statuses[4];
        if (comm == MPI_COMM_NULL)
            return -1;
        MPI_Irecv(&u[0], 1, MPI_DOUBLE, peer, 5, comm, &requests[0]);
        MPI_Irecv(&u[n + 1], 1, MPI_DOUBLE, peer, 6, comm, &requests[1]);
        MPI_Isend(u.data() + n, 1, MPI_DOUBLE, peer, 5, comm, &requests[2]);
        MPI_Isend(u.data() + 1, 1, MPI_DOUBLE, peer, 6, comm, &requests[3]);
        MPI_Waitall(4, requests.data(), statuses);
        return statuses[1].MPI_TAG;
    }

    double step()
    {
        double squares = 0;
#pragma omp parallel for reduction(+ : squares)
        for (int i = 1; i <= n; i++) {
            v[i] = 0.4 * u[i - 1] + 0.6 * u[i + 1];
            squares += v[i] * v[i];
        }
        u.swap(v);
        return squares;
    }
};

int main(int argc, char **argv)
{
    int rank, tags = 0;
    double squares = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    Line line(5000, rank);
    for (int step = 0; step < 50; step++) {
        tags += line.exchange();
        squares = line.step();
    }
    if (rank == 0)
        std::printf("%d %.12e\n", tags, squares);
    MPI_Finalize();
    return 0;
}
