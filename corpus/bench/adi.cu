// CUDA twin of adi.c: a thread solves a line, with its work arrays laid out so that a warp's accesses
// coalesce. Along x, a warp moves 32 by 32 tiles of its lines through shared memory.
#include <omp.h>
#include <string.h>
#include <initializer_list>
#include "check.cuh"

constexpr int TILE = 32;

// Line `a + n * b` starts at a + b * pitch_b.
__global__ void across(int n, long pitch_b, long stride, double *__restrict__ u,
                       const double *__restrict__ rate, double *__restrict__ upper)
{
    int line = blockIdx.x * blockDim.x + threadIdx.x;
    if (line >= n * n) return;
    long first = line % n + line / n * pitch_b;
    double up = 0.0, right = u[first];
#pragma unroll 8
    for (int at = 1; at < n - 1; at++) {
        long cell = first + at * stride;
        double r = rate[cell], pivot = 1.0 / (1.0 + 2.0 * r + r * up);
        upper[cell] = up = -r * pivot;
        u[cell] = right = (u[cell] + r * right) * pivot;
    }
    double next = u[first + (n - 1) * stride];
#pragma unroll 8
    for (int at = n - 2; at > 0; at--) {
        long cell = first + at * stride;
        u[cell] = next = u[cell] - upper[cell] * next;
    }
}

__global__ void along(int n, double *__restrict__ u, const double *__restrict__ rate, double *__restrict__ upper)
{
    __shared__ double a[TILE][TILE + 1], b[TILE][TILE + 1];
    int lane = threadIdx.x, top = blockIdx.x * TILE, rows = min(TILE, n * n - top);
    auto load = [&](int from, const double *one, const double *other) {
        __syncwarp();
#pragma unroll 16
        for (int row = 0; row < TILE; row++)
            if (row < rows && from + lane < n) {
                a[row][lane] = one[(long)(top + row) * n + from + lane];
                b[row][lane] = other[(long)(top + row) * n + from + lane];
            }
        __syncwarp();
    };
    auto store = [&](int from, double *to, double (*tile)[TILE + 1]) {
        __syncwarp();
        for (int row = 0; row < rows && from + lane < n; row++)
            to[(long)(top + row) * n + from + lane] = tile[row][lane];
    };
    double up = 0.0, right = 0.0;
    for (int from = 0; from < n; from += TILE) {
        load(from, u, rate);
        for (int at = 0; at < min(TILE, n - from); at++) {
            bool is_end = from + at == 0 || from + at == n - 1;
            double r = is_end ? 0.0 : b[lane][at], pivot = 1.0 / (1.0 + 2.0 * r + r * up);
            b[lane][at] = up = -r * pivot;
            a[lane][at] = right = (a[lane][at] + r * right) * pivot;
        }
        store(from, u, a);
        store(from, upper, b);
    }
    for (int from = (n - 1) / TILE * TILE; from >= 0; from -= TILE) {
        load(from, u, upper);
        for (int at = min(TILE, n - from) - 1; at >= 0; at--) a[lane][at] = right = a[lane][at] - b[lane][at] * right;
        store(from, u, a);
    }
}

int main(int argc, char **argv)
{
    bool small = argc > 1 && strcmp(argv[1], "small") == 0;
    int n = small ? 37 : 240, steps = small ? 4 : 150;
    long plane = (long)n * n, cells = plane * n;
    size_t bytes = sizeof(double) * cells;
    double *u = (double *)malloc(bytes), *rate = (double *)malloc(bytes), sum = 0.0;
    for (long at = 0; at < cells; at++) {
        u[at] = at * 7 % 23;
        rate[at] = 0.1 + at % 5 / 8.0;
    }
    CHECK(cudaFree(0));

    double t0 = omp_get_wtime(), *d_u, *d_rate, *d_upper;
    for (double **p : {&d_u, &d_rate, &d_upper}) CHECK(cudaMalloc(p, bytes));
    CHECK(cudaMemcpy(d_u, u, bytes, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(d_rate, rate, bytes, cudaMemcpyHostToDevice));
    for (int t = 0; t < steps; t++) {
        along<<<(plane + TILE - 1) / TILE, TILE>>>(n, d_u, d_rate, d_upper);
        across<<<(plane + 63) / 64, 64>>>(n, plane, n, d_u, d_rate, d_upper);
        across<<<(plane + 63) / 64, 64>>>(n, n, plane, d_u, d_rate, d_upper);
    }
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(u, d_u, bytes, cudaMemcpyDeviceToHost));
    for (long at = 0; at < cells; at += 3) sum += u[at] * (1 + (at & 63));
    double t1 = omp_get_wtime();

    printf("sum %.14e\n", sum);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
    for (double *p : {d_u, d_rate, d_upper}) CHECK(cudaFree(p));
    free(u);
    free(rate);
    return 0;
}
