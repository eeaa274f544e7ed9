// CUDA twin of paths.c: all pivots of a round are one graph, and a thread relaxes two rows.
#include <omp.h>
#include <string.h>
#include <vector>
#include "check.cuh"

__global__ void relax(int n, int k, const int *__restrict__ from, int *__restrict__ to)
{
    int j = blockIdx.x * 128 + threadIdx.x, top = (blockIdx.y * 2 + threadIdx.y) * 2;
    if (j >= n || top >= n) return; // n is even
    int onward = from[k * n + j];
#pragma unroll
    for (int i = top; i < top + 2; i++) to[i * n + j] = min(from[i * n + k] + onward, from[i * n + j]);
}

__global__ void toll(int cells, int round, int *a)
{
    int i = blockIdx.x * 256 + threadIdx.x;
    if (i < cells && a[i] > 0) a[i] += (i + 31 * round) % 97;
}

int main(int argc, char **argv)
{
    bool small = argc > 1 && strcmp(argv[1], "small") == 0;
    int n = small ? 50 : 600, rounds = small ? 2 : 80, cells = n * n, *d;
    std::vector<int> a(cells);
    for (int i = 0; i < cells; i++) a[i] = i / n == i % n ? 0 : 1 + (i * 2654435761u >> 12) % 5000;
    CHECK(cudaFree(0));

    double t0 = omp_get_wtime();
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t pivots;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMalloc(&d, 2 * cells * sizeof(int)));
    CHECK(cudaMemcpy(d, a.data(), cells * sizeof(int), cudaMemcpyHostToDevice));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int k = 0; k < n; k++)
        relax<<<dim3((n + 127) / 128, (n + 3) / 4), dim3(128, 2), 0, stream>>>(n, k, d + k % 2 * cells, d + (1 - k % 2) * cells);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&pivots, graph, 0));
    for (int round = 0; round < rounds; round++) {
        toll<<<(cells + 255) / 256, 256, 0, stream>>>(cells, round, d);
        CHECK(cudaGraphLaunch(pivots, stream));
    }
    CHECK(cudaMemcpy(a.data(), d, cells * sizeof(int), cudaMemcpyDeviceToHost));
    long total = 0;
    for (int i = 0; i < cells; i++) total += (long)a[i] * (1 + i % 61);
    double t1 = omp_get_wtime();
    printf("total %ld\n", total);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
    return 0;
}
