// CUDA twin of blur.c: the weights lie in constant memory, and a thread goes down a column,
// adding each row that it loads to all the outputs that need it. Only edges test their loads.
#include <omp.h>
#include <string.h>
#include <vector>
#include "check.cuh"

constexpr int R = 3, SIDE = 2 * R + 1, RUN = 16, BX = 64, BY = 2;
__constant__ float weight[SIDE][SIDE];

template <bool IS_EDGE> __device__ void column(int height, int width, int y, int x, const float *__restrict__ in, float *__restrict__ out)
{
    float sum[RUN] = {};
#pragma unroll
    for (int r = -R; r < RUN + R; r++)
#pragma unroll
        for (int dx = -R; dx <= R; dx++) {
            bool exists = !IS_EDGE || ((unsigned)(y + r) < height && (unsigned)(x + dx) < width);
            float value = exists ? (in + (y + r) * width + x)[dx] : 0.0f;
#pragma unroll
            for (int o = 0; o < RUN; o++)
                if (r - o >= -R && r - o <= R) sum[o] += weight[r - o + R][dx + R] * value;
        }
#pragma unroll
    for (int o = 0; o < RUN; o++)
        if (!IS_EDGE || (y + o < height && x < width)) out[(y + o) * width + x] = sum[o];
}

__global__ void __launch_bounds__(BX * BY) filter(int height, int width, const float *__restrict__ in, float *__restrict__ out)
{
    int x = blockIdx.x * BX + threadIdx.x, y = (blockIdx.y * BY + threadIdx.y) * RUN;
    if (__all_sync(~0u, y >= R && y + RUN + R <= height && x >= R && x + R < width)) column<false>(height, width, y, x, in, out);
    else column<true>(height, width, y, x, in, out);
}

int main(int argc, char **argv)
{
    bool small = argc > 1 && strcmp(argv[1], "small") == 0;
    int height = small ? 131 : 3000, width = small ? 203 : 4000, steps = small ? 4 : 1200;
    std::vector<float> a(height * width);
    float table[49], total = 0.0f, *d_a, *d_b;
    for (int k = 0; k < 49; k++) total += table[k] = 1.0f / (1 + abs(k / 7 - R) + 2 * abs(k % 7 - R) + k % 3);
    for (float &each : table) each /= total;
    for (int i = 0; i < height * width; i++) a[i] = (i / width / 37 + i % width / 53) % 11;
    CHECK(cudaFree(0));

    double t0 = omp_get_wtime(), sum = 0.0;
    size_t bytes = a.size() * sizeof(float);
    CHECK(cudaMalloc(&d_a, bytes));
    CHECK(cudaMalloc(&d_b, bytes));
    CHECK(cudaMemcpyToSymbol(weight, table, sizeof table));
    CHECK(cudaMemcpy(d_a, a.data(), bytes, cudaMemcpyHostToDevice));
    for (int step = 0; step < steps; step++) {
        filter<<<dim3((width + BX - 1) / BX, (height + BY * RUN - 1) / (BY * RUN)), dim3(BX, BY)>>>(height, width, d_a, d_b);
        CHECK(cudaGetLastError());
        std::swap(d_a, d_b);
    }
    CHECK(cudaMemcpy(a.data(), d_a, bytes, cudaMemcpyDeviceToHost));
    for (int i = 0; i < height * width; i += 7) sum += a[i] * (1 + i % 61);
    double t1 = omp_get_wtime();

    printf("sum %.9e\n", sum);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
    return 0;
}
