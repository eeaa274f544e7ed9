// CUDA twin of descent.c: both sums stay on the device, so the host never waits.
#include <omp.h>
#include <string.h>
#include <vector>
#include "block.cuh"
#include "check.cuh"

constexpr int ROWS = 4;

__global__ void apply(int n, const double *__restrict__ r, double *__restrict__ q, double *sums)
{
    int j = blockIdx.x * 256 + threadIdx.x, top = 1 + blockIdx.y * ROWS;
    double rr = 0.0, rq = 0.0;
    if (j >= 1 && j < n - 1) {
        double column[ROWS + 2];
#pragma unroll
        for (int k = 0; k < ROWS + 2; k++) column[k] = r[min(top + k - 1, n - 1) * n + j];
#pragma unroll
        for (int k = 0; k < ROWS; k++)
            if (top + k < n - 1) {
                int at = (top + k) * n + j;
                double own = column[k + 1], image = 4.002 * own - column[k] - column[k + 2] - r[at - 1] - r[at + 1];
                q[at] = image, rr += own * own, rq += own * image;
            }
    }
    add_block(rr, sums);
    __syncthreads();
    add_block(rq, sums + 1);
}

__global__ void update(int cells, const double *__restrict__ sums, const double *__restrict__ q, double *__restrict__ x, double *__restrict__ r)
{
    double alpha = sums[0] / sums[1];
    for (int i = blockIdx.x * 256 + threadIdx.x; i < cells; i += gridDim.x * 256) x[i] += alpha * r[i], r[i] -= alpha * q[i];
}

int main(int argc, char **argv)
{
    bool small = argc > 1 && strcmp(argv[1], "small") == 0;
    int n = small ? 63 : 1024, steps = small ? 40 : 8000, cells = n * n;
    std::vector<double> x(cells), r(cells);
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++) r[i * n + j] = 1 + (i / 17 + j / 29) % 5;
    CHECK(cudaFree(0));

    double t0 = omp_get_wtime(), *d, sum = 0.0;
    size_t bytes = cells * sizeof(double), all = 3 * bytes + 2 * steps * sizeof(double);
    CHECK(cudaMalloc(&d, all));
    CHECK(cudaMemset(d, 0, all));
    double *d_r = d + cells, *d_q = d + 2 * cells, *d_sums = d + 3 * cells;
    CHECK(cudaMemcpy(d_r, r.data(), bytes, cudaMemcpyHostToDevice));
    for (int step = 0; step < steps; step++) {
        apply<<<dim3((n + 255) / 256, (n - 2 + ROWS - 1) / ROWS), 256>>>(n, d_r, d_q, d_sums + 2 * step);
        update<<<1056, 256>>>(cells, d_sums + 2 * step, d_q, d, d_r);
    }
    CHECK(cudaMemcpy(x.data(), d, bytes, cudaMemcpyDeviceToHost));
    for (int i = 0; i < cells; i++) sum += x[i] * (1 + i % 61);
    double t1 = omp_get_wtime();
    printf("sum %.14e\n", sum);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
    return 0;
}
