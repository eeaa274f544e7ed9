/* Which of a launch's pointer sets reach the same bytes.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_OVERLAPS_H
#define OMP2GPU_OVERLAPS_H

#include "description.h"

#define OMP2GPU_SET_BITS 64

/* Sets that share a number merely seem to overlap. */
static inline int omp2gpu_set_number(const omp2gpu_array *set) {
    return (int)(set->index % OMP2GPU_SET_BITS);
}

static inline uint64_t omp2gpu_set_bit(const omp2gpu_array *set) {
    return (uint64_t)1 << omp2gpu_set_number(set);
}

typedef struct {
    /* For the number of each set, the bits of those with which it has bytes in common. */
    uint64_t sharing[OMP2GPU_SET_BITS];
    /* The same, where two different slots lead to those bytes. Between two sets this is complete
     * only if neither crosses itself. */
    uint64_t crossing[OMP2GPU_SET_BITS];
} omp2gpu_overlaps;

/* The hull of what a set uses through the pointer in one slot. */
typedef struct {
    omp2gpu_span bytes;
    long slot;
    int set;
} omp2gpu_row;

typedef OMP2GPU_LIST(omp2gpu_row) omp2gpu_rows;

omp2gpu_row omp2gpu_row_of(const omp2gpu_array *set, long slot, long pointer, omp2gpu_span window);

/* Notes the overlaps among all the rows in one block, which it sorts. */
void omp2gpu_note_overlaps(omp2gpu_overlaps *overlaps, omp2gpu_rows *rows);

#endif
