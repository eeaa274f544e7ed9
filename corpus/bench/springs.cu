// CUDA twin of springs.c: one kernel makes the four passes, the force stays in a register, and each
// step reads the energy of the one before on the device.
#include <omp.h>
#include <string.h>
#include <initializer_list>
#include "check.cuh"

constexpr int BLOCK = 256;

__global__ void advance(int n, double dt, double *__restrict__ x, double *__restrict__ v, double *energies)
{
    __shared__ double part[BLOCK / 32];
    double damping = 0.2 * energies[0] / n, energy = 0.0;
    for (int i = blockIdx.x * BLOCK + threadIdx.x; i < n; i += gridDim.x * BLOCK) {
        double place = x[i], speed = v[i];
        v[i] = speed += dt * (-place - 0.1 * place * place * place - damping * speed);
        x[i] = place += dt * speed;
        energy += 0.5 * (speed * speed + place * place);
    }
    for (int d = 16; d; d /= 2) energy += __shfl_down_sync(~0u, energy, d);
    if (threadIdx.x % 32 == 0) part[threadIdx.x / 32] = energy;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int w = 1; w < BLOCK / 32; w++) energy += part[w];
        atomicAdd(energies + 1, energy);
    }
}

int main(int argc, char **argv)
{
    bool small = argc > 1 && strcmp(argv[1], "small") == 0;
    int n = small ? 20011 : 12000000, steps = small ? 20 : 1000;
    size_t bytes = sizeof(double) * n;
    double *x = (double *)malloc(bytes), energy, sum = 0.0;
    for (int i = 0; i < n; i++) x[i] = (i % 101 - 50) / 40.0;
    CHECK(cudaFree(0));

    double t0 = omp_get_wtime(), *d_x, *d_v, *d_energies;
    CHECK(cudaMalloc(&d_x, bytes));
    CHECK(cudaMalloc(&d_v, bytes));
    CHECK(cudaMalloc(&d_energies, (steps + 1) * sizeof(double)));
    CHECK(cudaMemcpy(d_x, x, bytes, cudaMemcpyHostToDevice));
    CHECK(cudaMemset(d_v, 0, bytes));
    CHECK(cudaMemset(d_energies, 0, (steps + 1) * sizeof(double)));
    for (int step = 0; step < steps; step++) advance<<<132 * 8, BLOCK>>>(n, 0.01, d_x, d_v, d_energies + step);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(&energy, d_energies + steps, sizeof energy, cudaMemcpyDeviceToHost));
    CHECK(cudaMemcpy(x, d_x, bytes, cudaMemcpyDeviceToHost));
    for (int i = 0; i < n; i += 7) sum += x[i] * x[i] * (1 + (i & 63));
    double t1 = omp_get_wtime();

    printf("energy %.12e\nsum %.12e\n", energy, sum);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
    for (double *p : {d_x, d_v, d_energies}) CHECK(cudaFree(p));
    free(x);
    return 0;
}
