/* memcpy on several threads, since one core is much slower than the bus to the device.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_COPY_THREADS_H
#define OMP2GPU_COPY_THREADS_H

#include "block.h"

/* Bytes of the program, and their copy in pinned memory. */
typedef struct {
    omp2gpu_span host;
    char *staged;
    /* Null for scratch. */
    omp2gpu_block *block;
} omp2gpu_move;

typedef OMP2GPU_LIST(omp2gpu_move) omp2gpu_moves;

typedef enum { OMP2GPU_TO_DEVICE, OMP2GPU_TO_HOST } omp2gpu_direction;

/* It needs the lock. */
void omp2gpu_move_all(const omp2gpu_moves *moves, omp2gpu_direction direction);

/* Starts the threads that help with large moves. */
void omp2gpu_copy_threads_start(void);

#endif
