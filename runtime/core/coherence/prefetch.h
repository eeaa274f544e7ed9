/* Small arrays that the host reads together after a loop come back in one wait.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_PREFETCH_H
#define OMP2GPU_PREFETCH_H

#include "accounts.h"

/* A loop has run on the device. Each array that it has written is then offered, by its index. */
void omp2gpu_prefetch_begin(omp2gpu_loop_state *loop);
void omp2gpu_prefetch_offer(size_t index, omp2gpu_span bytes);

/* The host has just asked for part of a block. Queues the arrays that are likely to follow. */
void omp2gpu_prefetch_follow(const omp2gpu_block *block);

#endif
