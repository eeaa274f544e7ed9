// CUDA twin of cells.c: ranks come from the counting pass, the scan takes two launches, and eight lanes sum a cell.
#include <omp.h>
#include <string.h>
#include <vector>
#include "check.cuh"
constexpr int B = 256, S = 1024;
__global__ void drift(int n, int cells, double *__restrict__ x, const double *__restrict__ v, int2 *__restrict__ where, int *count)
{
    int i = blockIdx.x * B + threadIdx.x;
    if (i >= n) return;
    double p = x[i] + v[i];
    if (p < 0.0) p += 1.0;
    if (p >= 1.0) p -= 1.0;
    x[i] = p;
    int c = (int)(p * cells);
    where[i] = make_int2(c, atomicAdd(&count[c], 1));
}
__device__ int scan(int own)
{
    __shared__ int warps[32];
    int lane = threadIdx.x % 32;
    for (int d = 1; d < 32; d *= 2) { int o = __shfl_up_sync(~0u, own, d); if (lane >= d) own += o; }
    if (lane == 31) warps[threadIdx.x / 32] = own;
    __syncthreads();
    return own + __reduce_add_sync(~0u, lane < threadIdx.x / 32 ? warps[lane] : 0);
}
__global__ void totals(int cells, const int *count, int *total)
{
    int c = blockIdx.x * S + threadIdx.x, s = scan(c < cells ? count[c] : 0);
    if (threadIdx.x == S - 1) total[blockIdx.x] = s;
}
__global__ void starts(int cells, int *count, const int *total, int *start)
{
    __shared__ int before;
    int c = blockIdx.x * S + threadIdx.x, s = scan(threadIdx.x < blockIdx.x ? total[threadIdx.x] : 0);
    if (threadIdx.x == S - 1) before = s;
    __syncthreads();
    s = scan(c < cells ? count[c] : 0);
    if (c < cells) start[c + 1] = before + s, count[c] = 0;
}
__global__ void place(int n, const int2 *__restrict__ where, const int *__restrict__ start, int *__restrict__ order)
{
    int i = blockIdx.x * B + threadIdx.x;
    if (i < n) order[start[where[i].x] + where[i].y] = i;
}
__global__ void gather(int cells, const int *__restrict__ start, const int *__restrict__ order, const double *__restrict__ v, double *flow)
{
    int c = (blockIdx.x * B + threadIdx.x) / 8;
    double s = 0.0;
    if (c < cells) for (int i = start[c] + threadIdx.x % 8; i < start[c + 1]; i += 8) s += v[order[i]];
    for (int d = 4; d; d /= 2) s += __shfl_xor_sync(~0u, s, d);
    if (c < cells && threadIdx.x % 8 == 0) flow[c] += s * s;
}
template <class T> T *zeros(size_t n) { T *p; CHECK(cudaMalloc(&p, n * sizeof(T))); CHECK(cudaMemset(p, 0, n * sizeof(T))); return p; }
int main(int argc, char **argv)
{
    bool small = argc > 1 && strcmp(argv[1], "small") == 0;
    int n = small ? 20011 : 4000000, cells = small ? 1000 : 250000, steps = small ? 4 : 300;
    std::vector<double> x(n), v(n), flow(cells);
    unsigned seed = 5;
    for (int i = 0; i < n; i++) {
        seed = seed * 741103597u + 12347u;
        x[i] = (i + 0.5) / n, v[i] = ((seed >> 8) / 16777216.0 - 0.5) / 65536.0;
    }
    CHECK(cudaFree(0));
    double t0 = omp_get_wtime(), sum = 0.0, *dx = zeros<double>(n), *dv = zeros<double>(n), *dflow = zeros<double>(cells);
    int *order = zeros<int>(n), *count = zeros<int>(cells), *start = zeros<int>(cells + 1), *total = zeros<int>(S);
    int2 *where = zeros<int2>(n);
    CHECK(cudaMemcpy(dx, x.data(), n * 8, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(dv, v.data(), n * 8, cudaMemcpyHostToDevice));
    for (int step = 0; step < steps; step++) {
        drift<<<(n + B - 1) / B, B>>>(n, cells, dx, dv, where, count);
        totals<<<(cells + S - 1) / S, S>>>(cells, count, total);
        starts<<<(cells + S - 1) / S, S>>>(cells, count, total, start);
        place<<<(n + B - 1) / B, B>>>(n, where, start, order);
        gather<<<(cells * 8 + B - 1) / B, B>>>(cells, start, order, dv, dflow);
    }
    CHECK(cudaMemcpy(flow.data(), dflow, cells * 8, cudaMemcpyDeviceToHost));
    for (int c = 0; c < cells; c++) sum += flow[c] * (1 + c % 61);
    double t1 = omp_get_wtime();
    printf("sum %.12e\n", sum * 1e6);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
}
