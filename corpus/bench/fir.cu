// CUDA twin of fir.c: the taps lie in constant memory, and a thread makes four adjacent outputs
// from nine loads of 16 bytes. The arrays are padded, so that it needs no test at the end.
#include <omp.h>
#include <string.h>
#include <vector>
#include "check.cuh"

constexpr int TAPS = 32, BLOCK = 256;
__constant__ float tap[TAPS];

__global__ void __launch_bounds__(BLOCK) filter(int n, const float4 *__restrict__ in, float4 *__restrict__ out)
{
    int at = blockIdx.x * BLOCK + threadIdx.x;
    if (4 * at >= n) return;
    __align__(16) float window[TAPS + 4], sum[4] = {};
#pragma unroll
    for (int k = 0; k <= TAPS / 4; k++) ((float4 *)window)[k] = in[at + k];
#pragma unroll
    for (int k = 0; k < TAPS; k++)
        for (int o = 0; o < 4; o++) sum[o] += tap[k] * window[k + o];
    for (int o = 1; o < 4; o++) sum[o] = 4 * at + o < n ? sum[o] : 0.0f;
    out[at] = *(float4 *)sum;
}

int main(int argc, char **argv)
{
    bool small = argc > 1 && strcmp(argv[1], "small") == 0;
    int n = small ? 20011 : 16000000, steps = small ? 4 : 1200;
    std::vector<float> a(n + TAPS + 8);
    float table[TAPS];
    for (int i = 0; i < TAPS; i++) table[i] = (1 + i % 4 * 2) / 128.0f;
    for (int i = 0; i < n; i++) a[i] = i / 1009 % 13;
    CHECK(cudaFree(0));

    double t0 = omp_get_wtime(), sum = 0.0;
    size_t bytes = a.size() * sizeof(float);
    float4 *d_a, *d_b;
    CHECK(cudaMalloc(&d_a, bytes));
    CHECK(cudaMalloc(&d_b, bytes));
    CHECK(cudaMemset(d_b, 0, bytes));
    CHECK(cudaMemcpyToSymbol(tap, table, sizeof table));
    CHECK(cudaMemcpy(d_a, a.data(), bytes, cudaMemcpyHostToDevice));
    for (int step = 0; step < steps; step++) {
        filter<<<(n + 4 * BLOCK - 1) / (4 * BLOCK), BLOCK>>>(n, d_a, d_b);
        CHECK(cudaGetLastError());
        std::swap(d_a, d_b);
    }
    CHECK(cudaMemcpy(a.data(), d_a, bytes, cudaMemcpyDeviceToHost));
    for (int i = 0; i < n; i += 7) sum += a[i] * (1 + i % 61);
    double t1 = omp_get_wtime();

    printf("sum %.9e\n", sum);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
    return 0;
}
