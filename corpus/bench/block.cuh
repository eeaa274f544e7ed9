// Reductions within a block of 256 threads. The first thread gets the result.
#pragma once

template <class Op> __device__ double over_block(double value, Op op)
{
    __shared__ double part[8];
    for (int d = 16; d; d /= 2) value = op(value, __shfl_down_sync(~0u, value, d));
    if (threadIdx.x % 32 == 0) part[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x == 0)
        for (int warp = 1; warp < 8; warp++) value = op(value, part[warp]);
    return value;
}

__device__ void add_block(double value, double *total)
{
    value = over_block(value, [](double a, double b) { return a + b; });
    if (threadIdx.x == 0) atomicAdd(total, value);
}

// Doubles that are not negative order like their bit patterns.
__device__ void max_block(double value, double *most)
{
    value = over_block(value, [](double a, double b) { return fmax(a, b); });
    if (threadIdx.x == 0) atomicMax((long long *)most, __double_as_longlong(value));
}
