/* What kernels are written in, for OpenCL. ../../omp2gpu_kernel.h describes it. The launchers embed
 * both files before their kernels, since there are no headers to include when those are compiled.
 * SPDX-License-Identifier: 0BSD
 */
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

/* Whether a kernel is part of this build. The runtime may build a file in several parts. */
#ifndef OMP2GPU_BUILDS
#define OMP2GPU_BUILDS(kernel) 1
#endif

#ifdef OMP2GPU_CPU
/* PoCL 3.1 moves loads past vectorised stores through the same `restrict` pointer. */
#define restrict
/* Compilers for CPUs take minutes over long code between barriers. */
#define UNROLL _Pragma("unroll 1")
/* PoCL 3.1 crashes on a kernel that holds both a barrier and a jump into a loop. */
#define OMP2GPU_HAS_JUMPS __attribute__((noinline))
#else
#define UNROLL _Pragma("unroll")
#define OMP2GPU_HAS_JUMPS
#endif

#define OMP2GPU_FUNCTION static inline
#define OMP2GPU_FUNCTION_ON_global OMP2GPU_FUNCTION
/* PoCL 3.1 gives a function that is not inlined another copy of the array than its kernel has. */
#define OMP2GPU_FUNCTION_ON_shared OMP2GPU_FUNCTION __attribute__((always_inline))
#define OMP2GPU_IN_global __global
#define OMP2GPU_IN_shared __local
#define OMP2GPU_SHARED __local
#define SAME_SIZE_AS_ON_HOST(name, type, bytes) typedef char name##_size[sizeof(type) == bytes ? 1 : -1]

/* A kernel receives a pointer as a buffer and an offset in bytes. */
#define OMP2GPU_BUFFER(name) __global char *name##__buffer, long name##__offset
#define OMP2GPU_RESTRICT_BUFFER(name) __global char *restrict name##__buffer, long name##__offset
#define OMP2GPU_POINTER(name) ((__global void *)(name##__buffer + name##__offset))

#define THREAD_X ((int)get_global_id(0))
#define THREAD_Y ((int)get_global_id(1))
#define THREAD_Z ((int)get_global_id(2))
#define THREADS_X ((int)get_global_size(0))
#define THREADS_Y ((int)get_global_size(1))
#define THREADS_Z ((int)get_global_size(2))

#define MAX_BLOCK 256
#define BLOCK_THREADS ((int)(get_local_size(0) * get_local_size(1) * get_local_size(2)))
#define BLOCK_COUNT ((long)(get_num_groups(0) * get_num_groups(1) * get_num_groups(2)))
#define BLOCK_ID \
    ((get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) + get_group_id(0))
#define THREAD_IN_BLOCK \
    ((int)((get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0)))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define GLOBAL_BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#ifdef OMP2GPU_VENDOR_NVIDIA /* whose mem_fence reaches only the block */
#define FENCE() __asm__ volatile("membar.gl;" ::: "memory")
#define OMP2GPU_PREFETCH_(address) __asm__ volatile("prefetch.global.L1 [%0];" ::"l"((ulong)(address)))
#else
#define FENCE() mem_fence(CLK_GLOBAL_MEM_FENCE)
#endif

/* See ../channel/channel.h. Only on NVIDIA's platform and PoCL do kernels count their blocks. */
#define OMP2GPU_REPORT_TO(finished_blocks) omp2gpu_report((__global omp2gpu_channel *)(finished_blocks))
#ifdef OMP2GPU_VENDOR_NVIDIA
#define OMP2GPU_SYSTEM_FENCE() __asm__ volatile("membar.sys;" ::: "memory")
#define OMP2GPU_IF_WHOLE_BLOCK(test) if (test)
#define OMP2GPU_WARP_BARRIER() __asm__ volatile("bar.warp.sync -1;" ::: "memory")
#elif defined OMP2GPU_CPU && defined OMP2GPU_REPORTS
#define OMP2GPU_SYSTEM_FENCE() __sync_synchronize()
#endif
#if defined OMP2GPU_REPORTS && !defined OMP2GPU_CPU
#define OMP2GPU_SKIPS_KERNELS 1
#endif

static inline void omp2gpu_report(__global omp2gpu_channel *channel)
{
#ifdef OMP2GPU_REPORTS
    if (channel->mailbox) {
        unsigned report = ++channel->reports;
        OMP2GPU_SYSTEM_FENCE();
        ((volatile __global omp2gpu_mailbox *)channel->mailbox)->reports = report;
    }
#endif
}

#define FLOAT_TO_BITS(x) as_uint((float)(x))
#define DOUBLE_TO_BITS(x) as_ulong((double)(x))
#define BITS_TO_FLOAT(x) as_float(x)
#define BITS_TO_DOUBLE(x) as_double(x)

/* OpenCL's own has other bits than the host's, which would show in a binary file or a checksum. */
#undef NAN
#define NAN as_float(0x7fc00000)

#define ATOMIC_CAS_32 atomic_cmpxchg
#define ATOMIC_CAS_64 atom_cmpxchg
#define OMP2GPU_NATIVE_add(prefix) prefix##_add
#define OMP2GPU_NATIVE_bit_and(prefix) prefix##_and
#define OMP2GPU_NATIVE_bit_or(prefix) prefix##_or
#define OMP2GPU_NATIVE_bit_xor(prefix) prefix##_xor
#define OMP2GPU_FETCH_INT32_(op, target, x) OMP2GPU_NATIVE_##op(atomic)(target, x)
#define OMP2GPU_FETCH_INT64_(op, target, x) OMP2GPU_NATIVE_##op(atom)(target, x)

/* OpenCL 1.2 has no floating-point atomics. NVIDIA's takes inline PTX, and the others swap. */
#ifdef OMP2GPU_VENDOR_NVIDIA
#define OMP2GPU_RETURN_FLOAT_SUM_(x, qualifier, space) OMP2GPU_BY_PTX_(x, space ".add.f32", "+f")
#define OMP2GPU_RETURN_DOUBLE_SUM_(x, qualifier, space) OMP2GPU_BY_PTX_(x, space ".add.f64", "+d")
#define OMP2GPU_BY_PTX_(x, suffix, constraint)                                                   \
    operand = x;                                                                                 \
    __asm__ volatile("atom." suffix " %0, [%1], %0;" : constraint(operand) : "l"((ulong)target)); \
    return operand
#else
#define OMP2GPU_RETURN_FLOAT_SUM_(x, qualifier, space) \
    OMP2GPU_BY_SWAPPING_(x, qualifier, uint, ATOMIC_CAS_32, FLOAT_TO_BITS, BITS_TO_FLOAT)
#define OMP2GPU_RETURN_DOUBLE_SUM_(x, qualifier, space) \
    OMP2GPU_BY_SWAPPING_(x, qualifier, ulong, ATOMIC_CAS_64, DOUBLE_TO_BITS, BITS_TO_DOUBLE)
#define OMP2GPU_BY_SWAPPING_(x, qualifier, bits, swap, to_bits, from_bits) \
    volatile qualifier bits *word = (volatile qualifier bits *)target;     \
    for (bits seen = *word, found;; seen = found) {                        \
        bits wanted = to_bits(from_bits(seen) + x);                        \
        found = wanted == seen ? seen : swap(word, seen, wanted);          \
        if (found == seen)                                                 \
            return from_bits(seen);                                        \
    }
#endif

#define COUNT_BITS(bits) ((int)popcount(bits))

/* For warp reductions. The lanes that share a row are adjacent threads of one warp. Other vendors'
 * devices get one lane. */
#ifdef OMP2GPU_VENDOR_NVIDIA
#define LANES_UP_TO(count) (count)
#define OMP2GPU_LANE_MASK_ (~0u >> (32 - get_local_size(0)) << (THREAD_IN_BLOCK % 32 - get_local_id(0)))
#define SHUFFLE_XOR_32(bits, distance) omp2gpu_shuffle_32(OMP2GPU_LANE_MASK_, bits, distance)
#define SHUFFLE_XOR_64(bits, distance) omp2gpu_shuffle_64(OMP2GPU_LANE_MASK_, bits, distance)
#define WARP_LANES 32
#define FULL_BLOCK_THREADS MAX_BLOCK
#define WARP_SHUFFLE_XOR_32(bits, distance) omp2gpu_shuffle_32(~0u, bits, distance)
#define WARP_SHUFFLE_XOR_64(bits, distance) omp2gpu_shuffle_64(~0u, bits, distance)
#define RELOAD_MEMORY() __asm__ volatile("" ::: "memory")

static inline unsigned omp2gpu_shuffle_32(unsigned mask, unsigned bits, int distance)
{
    __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, %2;" : "+r"(bits) : "r"(distance), "r"(mask));
    return bits;
}

static inline unsigned long omp2gpu_shuffle_64(unsigned mask, unsigned long bits, int distance)
{
    unsigned long high = omp2gpu_shuffle_32(mask, bits >> 32, distance);
    return high << 32 | omp2gpu_shuffle_32(mask, bits, distance);
}

static inline unsigned WARP_VOTE(int test)
{
    unsigned votes;
    __asm__ volatile("{ .reg .pred p; setp.ne.s32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1; }" : "=r"(votes) : "r"(test));
    return votes;
}
#else
#define LANES_UP_TO(count) 1
#define SHUFFLE_XOR_32(bits, distance) (bits)
#define SHUFFLE_XOR_64 SHUFFLE_XOR_32
#endif
