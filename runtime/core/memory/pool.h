/* Device buffers, which are kept for reuse since drivers are slow to allocate and free.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_POOL_H
#define OMP2GPU_POOL_H

#include "../base/device.h"

/* The size of a slab that small blocks share, and of a launch's usual scratch. */
#define OMP2GPU_SLAB_BYTES (4 * OMP2GPU_MIB)

typedef struct {
    void *handle;
    long bytes;
    /* Zero until it has been asked for. */
    uint64_t address;
} omp2gpu_buffer;

const char *omp2gpu_pool_take(long bytes, omp2gpu_buffer *buffer);
void omp2gpu_pool_give(omp2gpu_buffer buffer);

/* What to take for one launch only: the size of any spare buffer that is large enough. */
long omp2gpu_pool_size_for_loan(long bytes);

/* Allocates what the first launch is likely to need. */
void omp2gpu_pool_warm_up(void);

/* Releasing a buffer may wait for the device. While this is set, none is released. */
extern bool omp2gpu_pool_keeps_all;

#endif
