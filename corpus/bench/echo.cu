// CUDA twin of echo.c: both sweeps work in place, in batches; rows pass through a transposed tile in shared memory.
#include <omp.h>
#include <string.h>
#include <vector>
#include "check.cuh"
__global__ void rows(float *pixel, int lines, int side)
{
    __shared__ float tile[32][33];
    int first = blockIdx.x * 32, t = threadIdx.x, tiles = (side + 31) / 32;
    float state = first + t < lines ? pixel[(long)(first + t) * side] : 0;
    for (int step = 0; step < 2 * tiles; step++) {
        int back = step >= tiles, base = (back ? 2 * tiles - 1 - step : step) * 32, count = min(32, side - base);
#pragma unroll
        for (int r = 0; r < 32; r++) tile[r][t] = pixel[(long)min(first + r, lines - 1) * side + min(base + t, side - 1)];
        __syncwarp();
#pragma unroll 8
        for (int k = 0; k < count; k++) { int c = back ? count - 1 - k : k; tile[t][c] = state = 0.75f * tile[t][c] + 0.25f * state; }
        __syncwarp();
#pragma unroll
        for (int r = 0; r < 32; r++) if (first + r < lines && t < count) pixel[(long)(first + r) * side + base + t] = tile[r][t];
        __syncwarp();
    }
}
__global__ void columns(float *pixel, int side)
{
    int c = blockIdx.x * blockDim.x + threadIdx.x;
    if (c >= side) return;
    float *line = pixel + (long)blockIdx.y * side * side + c, state = line[0], held[16];
    for (int back = 0; back < 2; back++)
        for (int base = 0; base < side; base += 16) {
            auto at = [&](int k) { k = min(base + k, side - 1); return (back ? side - 1 - k : k) * side; };
#pragma unroll
            for (int k = 0; k < 16; k++) held[k] = line[at(k)];
#pragma unroll
            for (int k = 0; k < 16; k++) if (base + k < side) line[at(k)] = state = 0.75f * held[k] + 0.25f * state;
        }
}
int main(int argc, char **argv)
{
    bool small = argc > 1 && strcmp(argv[1], "small") == 0;
    int side = small ? 70 : 512, images = small ? 3 : 96, rounds = small ? 2 : 150;
    long size = (long)images * side * side;
    std::vector<float> pixel(size);
    for (long at = 0; at < size; at++) pixel[at] = at % 97 + at / 4001 % 31;
    CHECK(cudaFree(0));
    double t0 = omp_get_wtime(), sum = 0.0;
    float *d;
    CHECK(cudaMalloc(&d, size * 4));
    CHECK(cudaMemcpy(d, pixel.data(), size * 4, cudaMemcpyHostToDevice));
    for (int round = 0; round < rounds; round++) {
        rows<<<(images * side + 31) / 32, 32>>>(d, images * side, side);
        columns<<<dim3((side + 127) / 128, images), 128>>>(d, side);
    }
    CHECK(cudaMemcpy(pixel.data(), d, size * 4, cudaMemcpyDeviceToHost));
    for (long at = 0; at < size; at += 7) sum += pixel[at] * (1 + at % 61);
    double t1 = omp_get_wtime();
    printf("sum %.9e\n", sum);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
}
