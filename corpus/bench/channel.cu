// CUDA twin of channel.c: the fastest wave of each step stays on the device, so the host never waits.
#include <omp.h>
#include <string.h>
#include <utility>
#include <vector>
#include "block.cuh"
#include "check.cuh"

constexpr double G = 9.81;
constexpr int GRID = 1056;

__global__ void fastest_wave(int n, const double *__restrict__ h, const double *__restrict__ q, double *fastest)
{
    double most = 0.0;
    for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += GRID * 256) most = fmax(most, fabs(q[i] / h[i]) + sqrt(G * h[i]));
    max_block(most, fastest);
}

__global__ void advance(int n, const double *__restrict__ fastest, const double *__restrict__ h, const double *__restrict__ q, double *__restrict__ h_new, double *__restrict__ q_new)
{
    double dt = 0.8 / *fastest;
    for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) {
        int l = max(i - 1, 0), r = min(i + 1, n - 1);
        double push_l = q[l] * q[l] / h[l] + 0.5 * G * h[l] * h[l], push_r = q[r] * q[r] / h[r] + 0.5 * G * h[r] * h[r];
        h_new[i] = 0.5 * (h[l] + h[r]) - 0.5 * dt * (q[r] - q[l]);
        q_new[i] = 0.5 * (q[l] + q[r]) - 0.5 * dt * (push_r - push_l);
    }
}

int main(int argc, char **argv)
{
    bool small = argc > 1 && strcmp(argv[1], "small") == 0;
    int n = small ? 4001 : 4000000, steps = small ? 40 : 2000;
    std::vector<double> h(n), fastest(steps);
    for (int i = 0; i < n; i++) h[i] = 1.0 + i / 900 % 5 / 4.0;
    CHECK(cudaFree(0));

    double t0 = omp_get_wtime(), *now, *next, *d_fastest, elapsed = 0.0, sum = 0.0;
    size_t bytes = n * sizeof(double);
    CHECK(cudaMalloc(&now, 2 * bytes));
    CHECK(cudaMalloc(&next, 2 * bytes));
    CHECK(cudaMalloc(&d_fastest, steps * sizeof(double)));
    CHECK(cudaMemcpy(now, h.data(), bytes, cudaMemcpyHostToDevice));
    CHECK(cudaMemset(now + n, 0, bytes));
    CHECK(cudaMemset(d_fastest, 0, steps * sizeof(double)));
    for (int step = 0; step < steps; step++) {
        fastest_wave<<<GRID, 256>>>(n, now, now + n, d_fastest + step);
        advance<<<4 * GRID, 256>>>(n, d_fastest + step, now, now + n, next, next + n);
        std::swap(now, next);
    }
    CHECK(cudaMemcpy(h.data(), now, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaMemcpy(fastest.data(), d_fastest, steps * sizeof(double), cudaMemcpyDeviceToHost));
    for (double speed : fastest) elapsed += 0.8 / speed;
    for (int i = 0; i < n; i++) sum += h[i] * h[i] * (1 + i % 61);
    double t1 = omp_get_wtime();
    printf("elapsed %.14e\nsum %.14e\n", elapsed, sum);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
    return 0;
}
