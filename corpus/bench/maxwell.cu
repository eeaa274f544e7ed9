// CUDA twin of maxwell.c: one period of the antenna is a graph of 160 kernels, which is replayed.
#include <omp.h>
#include <string.h>
#include <vector>
#include "check.cuh"

constexpr int PERIOD = 80;

__global__ void magnetic(int n, const double *__restrict__ ez, double *__restrict__ hx, double *__restrict__ hy)
{
    int j = blockIdx.x * 128 + threadIdx.x, i = blockIdx.y * 2 + threadIdx.y, at = i * n + j;
    if (i >= n - 1 || j >= n - 1) return;
    hx[at] -= 0.5 * (ez[at + 1] - ez[at]);
    hy[at] += 0.5 * (ez[at + n] - ez[at]);
}

__global__ void electric(int n, double *__restrict__ ez, const double *__restrict__ hx, const double *__restrict__ hy, const double *__restrict__ keep, double drive)
{
    int j = blockIdx.x * 128 + threadIdx.x, i = blockIdx.y * 2 + threadIdx.y, at = i * n + j;
    if (i < 1 || j < 1 || i >= n - 1 || j >= n - 1) return;
    double curl = hy[at] - hy[at - n] - hx[at] + hx[at - 1];
    ez[at] = keep[at] * ez[at] + 0.5 * curl + (i == n / 4 && j == n / 2 ? drive : 0.0);
}

int main(int argc, char **argv)
{
    bool small = argc > 1 && strcmp(argv[1], "small") == 0;
    int n = small ? 61 : 500, steps = small ? 100 : 25000;
    std::vector<double> ez(n * n), keep(n * n);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) keep[i * n + j] = i > n / 2 && j < n / 3 ? 0.999 : 1.0;
    CHECK(cudaFree(0));

    double t0 = omp_get_wtime(), *d, energy = 0.0, moment = 0.0;
    size_t cells = n * n, bytes = cells * sizeof(double);
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMalloc(&d, 4 * bytes));
    CHECK(cudaMemset(d, 0, 3 * bytes));
    CHECK(cudaMemcpy(d + 3 * cells, keep.data(), bytes, cudaMemcpyHostToDevice));
    dim3 grid((n + 127) / 128, (n + 1) / 2), block(128, 2);
    auto step = [&](int t) {
        magnetic<<<grid, block, 0, stream>>>(n, d, d + cells, d + 2 * cells);
        electric<<<grid, block, 0, stream>>>(n, d, d + cells, d + 2 * cells, d + 3 * cells, abs(t - 40) / 20.0 - 1.0);
    };
    cudaGraph_t graph;
    cudaGraphExec_t period;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int t = 0; t < PERIOD; t++) step(t);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&period, graph, 0));
    for (int round = 0; round < steps / PERIOD; round++) CHECK(cudaGraphLaunch(period, stream));
    for (int t = 0; t < steps % PERIOD; t++) step(t);
    CHECK(cudaMemcpy(ez.data(), d, bytes, cudaMemcpyDeviceToHost));
    for (int i = 0; i < n * n; i++) energy += ez[i] * ez[i], moment += ez[i] * ez[i] * (1 + i % 61);
    double t1 = omp_get_wtime();
    printf("energy %.14e\nmoment %.14e\n", energy, moment);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
    return 0;
}
