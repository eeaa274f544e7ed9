// CUDA twin of transport.c: resident threads run a few collisions a round, and a lane whose
// particle has ended starts its next one in the next round.
#include <math.h>
#include <omp.h>
#include <string.h>
#include <vector>
#include "check.cuh"

constexpr int BLOCK = 256, GRID = 132 * 6, ROUND = 4, ANGLES = 1 << 19;

__device__ float uniform(unsigned long &state)
{
    state = state * 6364136223846793005ul + 1442695040888963407ul;
    return ((unsigned)(state >> 40) + 0.5f) / 16777216.0f;
}

__global__ void __launch_bounds__(BLOCK) follow(int n, int slab, float width, const float *__restrict__ beam, unsigned long long *tally)
{
    unsigned counts[3] = {};
    unsigned long state;
    float x, direction;
    bool is_alive = false;
    for (int i = blockIdx.x * BLOCK + threadIdx.x; __any_sync(~0u, is_alive || i < n);) {
        if (!is_alive && i < n) {
            state = (i + 1) * 0x9e3779b97f4a7c15ul + slab;
            state = (state ^ state >> 31) * 0xbf58476d1ce4e5b9ul;
            x = 0.0f, direction = beam[i % ANGLES], is_alive = true, i += GRID * BLOCK;
        }
#pragma unroll
        for (int step = 0; step < ROUND && is_alive; step++) {
            x -= direction * logf(uniform(state));
            bool is_inside = x >= 0.0f && x <= width;
            counts[0] += x < 0.0f, counts[1] += x > width, counts[2] += is_inside;
            is_alive = is_inside & (uniform(state) >= 0.005f);
            direction = 2.0f * uniform(state) - 1.0f;
        }
    }
    for (int k = 0; k < 3; k++) {
        unsigned sum = __reduce_add_sync(~0u, counts[k]);
        if (threadIdx.x % 32 == 0) atomicAdd(&tally[k], sum);
    }
}

int main(int argc, char **argv)
{
    bool small = argc > 1 && strcmp(argv[1], "small") == 0;
    int n = small ? 20011 : 100000000, slabs = small ? 2 : 6;
    std::vector<float> beam(ANGLES);
    for (int i = 0; i < ANGLES; i++) beam[i] = sqrtf((i + 0.5f) / ANGLES);
    CHECK(cudaFree(0));

    double t0 = omp_get_wtime();
    unsigned long long *d_tally, tally[3];
    CHECK(cudaMalloc(&d_tally, sizeof tally));
    float *d_beam;
    CHECK(cudaMalloc(&d_beam, ANGLES * sizeof(float)));
    CHECK(cudaMemcpy(d_beam, beam.data(), ANGLES * sizeof(float), cudaMemcpyHostToDevice));
    for (int slab = 0; slab < slabs; slab++) {
        CHECK(cudaMemsetAsync(d_tally, 0, sizeof tally));
        follow<<<GRID, BLOCK>>>(n, slab, 10.0f + 2.0f * slab, d_beam, d_tally);
        CHECK(cudaMemcpy(tally, d_tally, sizeof tally, cudaMemcpyDeviceToHost));
        printf("slab %d: %.8e %.8e %.8e\n", slab, 1 + (double)tally[0] / n, 1 + (double)tally[1] / n, (double)tally[2] / n);
    }
    fprintf(stderr, "seconds: %.6f\n", omp_get_wtime() - t0);
    return 0;
}
