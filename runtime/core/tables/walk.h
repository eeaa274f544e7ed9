/* Following a launch's links to all the memory that they reach.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_WALK_H
#define OMP2GPU_WALK_H

#include "overlaps.h"

/* A block that was reached. In the list of spans, its `reads` come first and then its `writes`. */
typedef struct {
    omp2gpu_block *block;
    size_t first_span, reads, writes;
    /* The omp2gpu_set_bit of each set that reaches it. */
    uint64_t sets;
} omp2gpu_reached;

/* Adjacent slots of a block whose pointers stand for the same `target`, or for none. */
typedef struct {
    omp2gpu_block *block, *target;
    omp2gpu_span span;
} omp2gpu_followed;

typedef struct {
    /* The rows of one table follow one another. */
    OMP2GPU_LIST(omp2gpu_reached) blocks;
    omp2gpu_spans spans;
    /* By address. */
    OMP2GPU_LIST(omp2gpu_followed) slots;
    omp2gpu_overlaps overlaps;
    /* For the number of each set, the bytes that are used in the blocks that it reaches. */
    long bytes[OMP2GPU_SET_BITS];
} omp2gpu_reach;

const char *omp2gpu_walk(omp2gpu_launch *launch, omp2gpu_reach *reach);

#endif
