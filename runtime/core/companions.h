/* Small arrays that the host reads together after a loop come back in one wait.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_COMPANIONS_H
#define OMP2GPU_COMPANIONS_H

#include "launch.h"

/* Notes the small arrays that a launch has written. */
void omp2gpu_companions_note(omp2gpu_launch *launch);

/* The host has just asked for part of a block. Queues the arrays that are likely to follow. */
void omp2gpu_companions_follow(const omp2gpu_block *block);

#endif
