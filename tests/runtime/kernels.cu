#include "omp2gpu_module.h"

static __global__ void add_one(long *values, long count) {
    long first = (long)blockIdx.x * blockDim.x + threadIdx.x;
    for (long index = first; index < count; index += (long)gridDim.x * blockDim.x) {
        values[index]++;
    }
}

static __global__ void sum_rows(long **rows, long count, long *out) {
    if (threadIdx.x == 0) {
        *out = 0;
        for (long row = 0; row < count; row++) {
            *out += rows[row][1]++;
        }
    }
}

extern "C" const omp2gpu_entry test_entries[] = {
    {"add_one", (const void *)add_one}, {"sum_rows", (const void *)sum_rows}, {nullptr, nullptr}};
