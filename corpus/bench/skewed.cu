// CUDA twin of skewed.c: the host sorts the rows into three lists once. In one launch, a block
// takes a long row, a warp a middling one and four lanes a short one, the longest first.
#include <algorithm>
#include <math.h>
#include <omp.h>
#include <string.h>
#include <vector>
#include "check.cuh"

constexpr int BLOCK = 256, SHORT = 32, LONG = 1024;

template <int LANES> __device__ double row_sum(int first, int end, const int *__restrict__ column,
                                               const double *__restrict__ value, const double *__restrict__ x)
{
    double sum = 0.0;
#pragma unroll(LANES < 32 ? 2 : 4)
    for (int k = first + threadIdx.x % LANES; k < end; k += LANES) sum += value[k] * x[column[k]];
    for (int by = min(LANES, 32) / 2; by > 0; by /= 2) sum += __shfl_xor_sync(~0u, sum, by);
    return sum;
}

__global__ void __launch_bounds__(BLOCK)
apply(int n, int longs, int middles, const int *__restrict__ listed, const int *__restrict__ start,
      const int *__restrict__ column, const double *__restrict__ value, const double *__restrict__ x, double *__restrict__ y)
{
    __shared__ double part[BLOCK / 32];
    int t = threadIdx.x, b = blockIdx.x, middle_blocks = (middles + 7) / 8;
    if (b < longs) {
        int i = listed[b];
        double sum = row_sum<BLOCK>(start[i], start[i + 1], column, value, x);
        if (t % 32 == 0) part[t / 32] = sum;
        __syncthreads();
        if (t > 0) return;
        for (int w = 1; w < BLOCK / 32; w++) sum += part[w];
        y[i] = 0.1 + 0.9 * sum;
    } else if (b < longs + middle_blocks) {
        int at = (b - longs) * 8 + t / 32;
        if (at >= middles) return;
        int i = listed[longs + at];
        double sum = row_sum<32>(start[i], start[i + 1], column, value, x);
        if (t % 32 == 0) y[i] = 0.1 + 0.9 * sum;
    } else {
        int i = min((b - longs - middle_blocks) * (BLOCK / 4) + t / 4, n - 1), first = start[i], end = start[i + 1];
        bool is_short = end - first <= SHORT;
        double sum = row_sum<4>(first, is_short ? end : first, column, value, x);
        if (is_short && t % 4 == 0) y[i] = 0.1 + 0.9 * sum;
    }
}

static unsigned draw()
{
    static unsigned seed = 99;
    seed = seed * 741103597u + 12347u;
    return seed >> 8;
}

template <class T> static T *uploaded(const std::vector<T> &host)
{
    T *device;
    CHECK(cudaMalloc(&device, host.size() * sizeof(T)));
    CHECK(cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
    return device;
}

int main(int argc, char **argv)
{
    bool small = argc > 1 && strcmp(argv[1], "small") == 0;
    int n = small ? 5003 : 1000000, steps = small ? 4 : 800;
    std::vector<int> start(n + 1), listed;
    for (int i = 0; i < n; i++) start[i + 1] = start[i] + (int)fmin(3.0 * pow((draw() + 1) / 16777216.0, -0.8), 50000.0);
    std::vector<int> column(start[n]);
    std::vector<double> value(start[n]), x(n);
    auto length = [&](int i) { return start[i + 1] - start[i]; };
    for (int i = 0; i < n; i++) {
        x[i] = i % 7;
        for (int k = start[i]; k < start[i + 1]; k++) {
            column[k] = (i + 3 * (k - start[i]) + draw() % 64) % n;
            value[k] = (0.5 + draw() % 64 / 64.0) / length(i);
        }
    }
    CHECK(cudaFree(0));

    double t0 = omp_get_wtime(), sum = 0.0, *d_y;
    for (int i = 0; i < n; i++)
        if (length(i) > SHORT) listed.push_back(i);
    auto middle = std::stable_partition(listed.begin(), listed.end(), [&](int i) { return length(i) > LONG; });
    std::sort(listed.begin(), middle, [&](int a, int b) { return length(a) > length(b); });
    int longs = middle - listed.begin(), middles = listed.end() - middle;
    int *d_listed = uploaded(listed), *d_start = uploaded(start), *d_column = uploaded(column);
    double *d_value = uploaded(value), *d_x = uploaded(x);
    CHECK(cudaMalloc(&d_y, n * sizeof(double)));
    for (int step = 0; step < steps; step++) {
        apply<<<longs + (middles + 7) / 8 + (n + 63) / 64, BLOCK>>>(n, longs, middles, d_listed, d_start, d_column, d_value, d_x, d_y);
        CHECK(cudaGetLastError());
        std::swap(d_x, d_y);
    }
    CHECK(cudaMemcpy(x.data(), d_x, n * sizeof(double), cudaMemcpyDeviceToHost));
    for (int i = 0; i < n; i++) sum += x[i] * (1 + i % 61);
    double t1 = omp_get_wtime();

    printf("sum %.14e\n", sum);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
    return 0;
}
