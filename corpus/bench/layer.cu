// CUDA twin of layer.c: a thread computes all channels of two pixels, with the weights in constant memory.
#include <omp.h>
#include <string.h>
#include <vector>
#include "check.cuh"
constexpr int C = 8;
__constant__ float weight[C][C][3][3];
__global__ void layer(int h, int w, const float *__restrict__ in, float *__restrict__ out)
{
    int x = 1 + blockIdx.x * 64 + threadIdx.x, y = 1 + (blockIdx.y * 4 + threadIdx.y) * 2;
    if (x >= w - 1 || y >= h - 1) return;
    float s[2][C];
    for (int o = 0; o < C; o++) s[0][o] = s[1][o] = 0.01f;
#pragma unroll
    for (int c = 0; c < C; c++) {
        float v[4][3];
        for (int r = 0; r < 4; r++) for (int dx = 0; dx < 3; dx++) v[r][dx] = in[(c * h + min(y + r - 1, h - 1)) * w + x + dx - 1];
#pragma unroll
        for (int o = 0; o < C; o++)
            for (int r = 0; r < 2; r++) for (int dy = 0; dy < 3; dy++) for (int dx = 0; dx < 3; dx++) s[r][o] += weight[o][c][dy][dx] * v[r + dy][dx];
    }
    for (int r = 0; r < 2; r++) if (y + r < h - 1) for (int o = 0; o < C; o++) out[(o * h + y + r) * w + x] = fmaxf(s[r][o], 0.0f);
}
int main(int argc, char **argv)
{
    bool small = argc > 1 && strcmp(argv[1], "small") == 0;
    int h = small ? 45 : 1080, w = small ? 70 : 1280, rounds = small ? 2 : 300, size = C * h * w;
    std::vector<float> a(size), k9(C * C * 9);
    for (int k = 0; k < C * C * 9; k++) k9[k] = (k * 37 % 23 - 4) / 540.0f;
    for (int k = 0; k < size; k++) a[k] = k % 101 / 100.0f;
    CHECK(cudaFree(0));
    double t0 = omp_get_wtime(), sum = 0.0;
    float *da, *db;
    CHECK(cudaMalloc(&da, size * 4)); CHECK(cudaMalloc(&db, size * 4)); CHECK(cudaMemset(db, 0, size * 4));
    CHECK(cudaMemcpy(da, a.data(), size * 4, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpyToSymbol(weight, k9.data(), sizeof weight));
    dim3 grid((w + 61) / 64, (h + 5) / 8), block(64, 4);
    for (int round = 0; round < rounds; round++) layer<<<grid, block>>>(h, w, da, db), layer<<<grid, block>>>(h, w, db, da);
    CHECK(cudaMemcpy(a.data(), da, size * 4, cudaMemcpyDeviceToHost));
    for (int k = 0; k < size; k += 7) sum += a[k] * (1 + k % 61);
    double t1 = omp_get_wtime();
    printf("sum %.9e\n", sum);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
}
