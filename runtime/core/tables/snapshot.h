/* The host announces nothing about tables that are not on the device. A copy of their pointers
 * tells whether a walk would find the same again, in a small part of its time.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_SNAPSHOT_H
#define OMP2GPU_SNAPSHOT_H

#include "walk.h"

typedef struct {
    char *pointers;
    unsigned long dropped_blocks;
} omp2gpu_snapshot;

omp2gpu_snapshot omp2gpu_snapshot_of(const omp2gpu_reach *reach);

/* Unless this is true, the blocks of `reach` may have been freed. */
bool omp2gpu_snapshot_holds(const omp2gpu_snapshot *snapshot, const omp2gpu_reach *reach);

#endif
