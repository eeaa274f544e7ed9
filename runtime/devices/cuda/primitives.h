/* What kernels are written in, for CUDA and HIP. ../../omp2gpu_kernel.h describes it.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_PRIMITIVES_H
#define OMP2GPU_PRIMITIVES_H

#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#else
/* A kernel keeps the loop's variables, also those that it has no more use for. */
#pragma nv_diag_suppress declared_but_not_referenced, set_but_not_used
#endif
#include <math.h>

#include "../../omp2gpu_module.h"

#define OMP2GPU_FUNCTION static __device__ inline
#define OMP2GPU_FUNCTION_ON_global OMP2GPU_FUNCTION
#define OMP2GPU_FUNCTION_ON_shared OMP2GPU_FUNCTION
#define OMP2GPU_IN_global
#define OMP2GPU_IN_shared
#define OMP2GPU_SHARED __shared__
#define SAME_SIZE_AS_ON_HOST(name, type, bytes) static_assert(sizeof(type) == bytes, #name)

#define THREAD_X ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define THREAD_Y ((int)(blockIdx.y * blockDim.y + threadIdx.y))
#define THREAD_Z ((int)(blockIdx.z * blockDim.z + threadIdx.z))
#define THREADS_X ((int)(gridDim.x * blockDim.x))
#define THREADS_Y ((int)(gridDim.y * blockDim.y))
#define THREADS_Z ((int)(gridDim.z * blockDim.z))

#define MAX_BLOCK 256
#define BLOCK_THREADS ((int)(blockDim.x * blockDim.y * blockDim.z))
#define BLOCK_COUNT ((long)(gridDim.x * gridDim.y * gridDim.z))
#define BLOCK_ID (((long)blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x)
#define THREAD_IN_BLOCK ((int)((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x))
#define BARRIER() __syncthreads()
#define GLOBAL_BARRIER() __syncthreads()
#define FENCE() __threadfence()
#define OMP2GPU_ASSUME_ALIGNED(pointer) (void)__builtin_assume_aligned((const void *)pointer, 16)
#ifndef __HIPCC__
#define OMP2GPU_PREFETCH_(address) asm volatile("prefetch.global.L1 [%0];" ::"l"(address))
#endif

#define FLOAT_TO_BITS(x) __float_as_uint(x)
#define DOUBLE_TO_BITS(x) __double_as_longlong(x)
#define BITS_TO_FLOAT(x) __uint_as_float(x)
#define BITS_TO_DOUBLE(x) __longlong_as_double(x)

#define ATOMIC_CAS_32(word, seen, wanted) atomicCAS((unsigned *)(word), seen, wanted)
#define ATOMIC_CAS_64(word, seen, wanted) atomicCAS((unsigned long long *)(word), seen, wanted)
#define OMP2GPU_NATIVE_add atomicAdd
#define OMP2GPU_NATIVE_bit_and atomicAnd
#define OMP2GPU_NATIVE_bit_or atomicOr
#define OMP2GPU_NATIVE_bit_xor atomicXor
#define OMP2GPU_FETCH_INT32_(op, target, x) OMP2GPU_NATIVE_##op(target, x)
#define OMP2GPU_FETCH_INT64_(op, target, x) OMP2GPU_NATIVE_##op((unsigned long long *)target, x)
#define OMP2GPU_RETURN_FLOAT_SUM_(x, qualifier, space) return atomicAdd(target, x)
#define OMP2GPU_RETURN_DOUBLE_SUM_(x, qualifier, space) return atomicAdd(target, x)

/* For warp reductions. The lanes that share a row are adjacent threads of one warp. */
#define LANES_UP_TO(count) (count)
#ifdef __HIPCC__
#define SHUFFLE_XOR_32(bits, distance) __shfl_xor(bits, distance)
#else
#define OMP2GPU_LANE_MASK_ (~0u >> (32 - blockDim.x) << (THREAD_IN_BLOCK % 32 - threadIdx.x))
#define SHUFFLE_XOR_32(bits, distance) __shfl_xor_sync(OMP2GPU_LANE_MASK_, bits, distance)
#endif
#define SHUFFLE_XOR_64 SHUFFLE_XOR_32

#include "pipeline.h"
/* A wavefront of 64 threads counts as two warps. */
#define WARP_LANES 32
#define FULL_BLOCK_THREADS MAX_BLOCK
#ifdef __HIPCC__
#define WARP_VOTE(test) ((unsigned)(__ballot(test) >> (THREAD_IN_BLOCK % warpSize & 32)))
#define WARP_SHUFFLE_XOR_32 SHUFFLE_XOR_32
#else
#define WARP_VOTE(test) __ballot_sync(~0u, test)
#define WARP_SHUFFLE_XOR_32(bits, distance) __shfl_xor_sync(~0u, bits, distance)
#endif
#define WARP_SHUFFLE_XOR_64 WARP_SHUFFLE_XOR_32
#define COUNT_BITS(bits) ((int)__popc(bits))
#define RELOAD_MEMORY() __asm__ volatile("" ::: "memory")

#include "../../omp2gpu_kernel.h"

/* What the program's own C++ finds in a kernels' file, in the place of templates for the host. */
namespace omp2gpu_kernels {
namespace std {
using namespace ::std;
template <class T> __device__ constexpr const T &min(const T &a, const T &b) { return b < a ? b : a; }
template <class T> __device__ constexpr const T &max(const T &a, const T &b) { return a < b ? b : a; }
} // namespace std
} // namespace omp2gpu_kernels

#endif
