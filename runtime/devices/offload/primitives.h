/* What kernels are written in, for OpenMP offload. ../../omp2gpu_kernel.h describes it.
 *
 * OpenMP promises neither the size of a team nor memory that one shares, so a block is one thread.
 * Every function learns its thread's place in the grid from its first parameter.
 *
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_PRIMITIVES_H
#define OMP2GPU_PRIMITIVES_H

/* Only standard names, so that none of the program's own is taken. */
#define _ISOC11_SOURCE
#include <math.h>

#include "../../omp2gpu_module.h"

#ifndef __NVPTX__
double exp10(double);
float exp10f(float);
#endif

#define OMP2GPU_FUNCTION static inline
#define OMP2GPU_FUNCTION_ON_global OMP2GPU_FUNCTION
#define OMP2GPU_FUNCTION_ON_shared OMP2GPU_FUNCTION
#define OMP2GPU_IN_global
#define OMP2GPU_IN_shared
#define OMP2GPU_SHARED
#define SAME_SIZE_AS_ON_HOST(name, type, bytes) _Static_assert(sizeof(type) == bytes, #name)

typedef struct {
    unsigned omp2gpu_at[3], omp2gpu_of[3];
} omp2gpu_place;
#define OMP2GPU_PLACE_PARAMETER_ omp2gpu_place omp2gpu_thread,

#define THREAD_X ((int)omp2gpu_thread.omp2gpu_at[0])
#define THREAD_Y ((int)omp2gpu_thread.omp2gpu_at[1])
#define THREAD_Z ((int)omp2gpu_thread.omp2gpu_at[2])
#define THREADS_X ((int)omp2gpu_thread.omp2gpu_of[0])
#define THREADS_Y ((int)omp2gpu_thread.omp2gpu_of[1])
#define THREADS_Z ((int)omp2gpu_thread.omp2gpu_of[2])

#define MAX_BLOCK 1
#define BLOCK_THREADS 1
#define BLOCK_COUNT ((long)THREADS_X * THREADS_Y * THREADS_Z)
#define BLOCK_ID THREAD_ID
#define THREAD_IN_BLOCK 0
#define BARRIER() ((void)0)
#define GLOBAL_BARRIER() ((void)0)
#define FENCE() do { _Pragma("omp flush") } while (0)

#define OMP2GPU_PUN_(from, to, x) ((union { from omp2gpu_from; to omp2gpu_to; }){x}.omp2gpu_to)
#define FLOAT_TO_BITS(x) OMP2GPU_PUN_(float, unsigned, x)
#define DOUBLE_TO_BITS(x) OMP2GPU_PUN_(double, unsigned long, x)
#define BITS_TO_FLOAT(x) OMP2GPU_PUN_(unsigned, float, x)
#define BITS_TO_DOUBLE(x) OMP2GPU_PUN_(unsigned long, double, x)

#define ATOMIC_CAS_32(word, seen, wanted) __sync_val_compare_and_swap((unsigned *)(word), seen, wanted)
#define ATOMIC_CAS_64(word, seen, wanted) __sync_val_compare_and_swap((unsigned long *)(word), seen, wanted)
#define OMP2GPU_NATIVE_add +=
#define OMP2GPU_NATIVE_bit_and &=
#define OMP2GPU_NATIVE_bit_or |=
#define OMP2GPU_NATIVE_bit_xor ^=
#define OMP2GPU_FETCH_(op, target, x)                                                      \
    __extension__({                                                                        \
        __typeof__(+*target) omp2gpu_old;                                                  \
        _Pragma("omp atomic capture") { omp2gpu_old = *target; *target OMP2GPU_NATIVE_##op x; } \
        omp2gpu_old;                                                                       \
    })
#define OMP2GPU_FETCH_INT32_ OMP2GPU_FETCH_
#define OMP2GPU_FETCH_INT64_ OMP2GPU_FETCH_
#define OMP2GPU_RETURN_FLOAT_SUM_(x, qualifier, space) return OMP2GPU_FETCH_(add, target, x)
#define OMP2GPU_RETURN_DOUBLE_SUM_ OMP2GPU_RETURN_FLOAT_SUM_

/* A row has one lane, which has no other to ask. */
#define LANES_UP_TO(count) 1
#define SHUFFLE_XOR_32(bits, distance) (bits)
#define SHUFFLE_XOR_64 SHUFFLE_XOR_32

/* For the host functions that run a kernel on every thread of a grid. */
#define OMP2GPU_STARTER(kernel) \
    static void omp2gpu_start_##kernel(int omp2gpu_device, const unsigned *omp2gpu_grid, void *const *omp2gpu_args)
#define OMP2GPU_ENTRY(kernel) {#kernel, (const void *)omp2gpu_start_##kernel}
#define OMP2GPU_TAKE(variable, index) __builtin_memcpy(&variable, omp2gpu_args[index], sizeof variable)
#define OMP2GPU_THREAD \
    ((omp2gpu_place){{omp2gpu_x, omp2gpu_y, omp2gpu_z}, {omp2gpu_nx, omp2gpu_ny, omp2gpu_nz}})
#define OMP2GPU_PRAGMA_(...) _Pragma(#__VA_ARGS__)
#define OMP2GPU_ON_EACH_THREAD(...)                                                                \
    unsigned omp2gpu_nx = omp2gpu_grid[0], omp2gpu_ny = omp2gpu_grid[1], omp2gpu_nz = omp2gpu_grid[2]; \
    OMP2GPU_PRAGMA_(omp target teams distribute parallel for collapse(3) device(omp2gpu_device) __VA_ARGS__) \
    for (unsigned omp2gpu_z = 0; omp2gpu_z < omp2gpu_nz; omp2gpu_z++)                              \
        for (unsigned omp2gpu_y = 0; omp2gpu_y < omp2gpu_ny; omp2gpu_y++)                          \
            for (unsigned omp2gpu_x = 0; omp2gpu_x < omp2gpu_nx; omp2gpu_x++)

#pragma omp declare target
#include "../../omp2gpu_kernel.h"
#pragma omp end declare target

#endif
