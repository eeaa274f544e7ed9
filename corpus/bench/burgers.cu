// CUDA twin of burgers.c: each stage is one kernel, and thirty steps are a graph.
#include <omp.h>
#include <string.h>
#include <vector>
#include "check.cuh"

constexpr int STEPS_PER_GRAPH = 30;

__global__ void advance(int n, double old, const double *u, const double *__restrict__ stage, double *out)
{
    int i = blockIdx.x * 256 + threadIdx.x;
    if (i >= n) return;
    double left = stage[i > 0 ? i - 1 : n - 1], right = stage[i < n - 1 ? i + 1 : 0];
    double rate = 0.25 * (left * left - right * right) + 0.6 * (left - 2.0 * stage[i] + right);
    out[i] = old * u[i] + (1.0 - old) * (stage[i] + 0.4 * rate);
}

int main(int argc, char **argv)
{
    bool small = argc > 1 && strcmp(argv[1], "small") == 0;
    int n = small ? 3001 : 200000, steps = small ? 30 : 12000, blocks = (n + 255) / 256;
    std::vector<double> u(n);
    for (int i = 0; i < n; i++) u[i] = 0.2 + abs(i % 3000 - 1500) / 2000.0 + i / 700 % 3 / 10.0;
    CHECK(cudaFree(0));

    double t0 = omp_get_wtime(), *d, sum = 0.0;
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t some_steps;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMalloc(&d, 3 * n * sizeof(double)));
    CHECK(cudaMemcpy(d, u.data(), n * sizeof(double), cudaMemcpyHostToDevice));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int step = 0; step < STEPS_PER_GRAPH; step++) {
        advance<<<blocks, 256, 0, stream>>>(n, 0.0, d, d, d + n);
        advance<<<blocks, 256, 0, stream>>>(n, 0.75, d, d + n, d + 2 * n);
        advance<<<blocks, 256, 0, stream>>>(n, 1.0 / 3.0, d, d + 2 * n, d);
    }
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&some_steps, graph, 0));
    for (int step = 0; step < steps; step += STEPS_PER_GRAPH) CHECK(cudaGraphLaunch(some_steps, stream));
    CHECK(cudaMemcpy(u.data(), d, n * sizeof(double), cudaMemcpyDeviceToHost));
    for (int i = 0; i < n; i++) sum += u[i] * u[i] * (1 + i % 61);
    double t1 = omp_get_wtime();
    printf("sum %.14e\n", sum);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
    return 0;
}
