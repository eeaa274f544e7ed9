// CUDA twin of chain.c: every thread works out the scale from the sum on the device, so the host
// never waits.
#include <omp.h>
#include <string.h>
#include <vector>
#include "block.cuh"
#include "check.cuh"

constexpr int GRID = 1056;

__global__ void kick(int n, const double *__restrict__ x, double *__restrict__ v, double *kinetic)
{
    double own = 0.0;
    for (int i = blockIdx.x * 256 + threadIdx.x; i < n - 1; i += GRID * 256)
        if (i > 0) v[i] += 0.1 * (x[i - 1] - 2.2 * x[i] + x[i + 1]), own += v[i] * v[i];
    add_block(own, kinetic);
}

__global__ void drift(int n, const double *__restrict__ kinetic, double *__restrict__ x, double *__restrict__ v)
{
    double scale = sqrt(1.0 + 0.01 * (0.5 / (*kinetic / n) - 1.0));
    for (int i = blockIdx.x * 256 + threadIdx.x; i < n - 1; i += GRID * 256)
        if (i > 0) v[i] *= scale, x[i] += 0.1 * v[i];
}

int main(int argc, char **argv)
{
    bool small = argc > 1 && strcmp(argv[1], "small") == 0;
    int n = small ? 5003 : 3000000, steps = small ? 30 : 3000;
    std::vector<double> x(n), v(n), kinetic(steps);
    for (int i = 1; i < n - 1; i++) v[i] = (i * 2654435761u >> 20) / 2048.0 - 1.0;
    CHECK(cudaFree(0));

    double t0 = omp_get_wtime(), *d_x, *d_v, mean = 0.0, sum = 0.0;
    size_t bytes = n * sizeof(double);
    CHECK(cudaMalloc(&d_x, bytes + steps * sizeof(double)));
    CHECK(cudaMalloc(&d_v, bytes));
    CHECK(cudaMemset(d_x, 0, bytes + steps * sizeof(double)));
    CHECK(cudaMemcpy(d_v, v.data(), bytes, cudaMemcpyHostToDevice));
    for (int step = 0; step < steps; step++) {
        kick<<<GRID, 256>>>(n, d_x, d_v, d_x + n + step);
        drift<<<GRID, 256>>>(n, d_x + n + step, d_x, d_v);
    }
    CHECK(cudaMemcpy(x.data(), d_x, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaMemcpy(kinetic.data(), d_x + n, steps * sizeof(double), cudaMemcpyDeviceToHost));
    for (double each : kinetic) mean += each / n / steps;
    for (int i = 0; i < n; i++) sum += x[i] * x[i] * (1 + i % 61);
    double t1 = omp_get_wtime();
    printf("temperature %.14e\nsum %.14e\n", mean, sum);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
    return 0;
}
