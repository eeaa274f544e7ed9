/* Strided ranges in a normal form, at absolute addresses and cut to a window.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_SHAPE_H
#define OMP2GPU_SHAPE_H

#include "spans.h"

/* Pitches are positive and ascending, and runs that touch are joined. Only what lies in `hull`
 * belongs to the shape. */
typedef struct {
    long first, bytes, rows, pitch, planes, plane_pitch;
    omp2gpu_span hull;
    /* Part of the range lay outside the window. */
    bool clipped;
} omp2gpu_shape;

bool omp2gpu_range_is_empty(omp2gpu_range range);
static inline bool omp2gpu_range_is_bounded(omp2gpu_range range) {
    return range.rows != OMP2GPU_ANY;
}

omp2gpu_shape omp2gpu_shape_of(omp2gpu_range range, long base, omp2gpu_span window);
omp2gpu_shape omp2gpu_solid(omp2gpu_span span);
static inline bool omp2gpu_is_solid(const omp2gpu_shape *shape) { return shape->rows == 1; }

/* At least as many bytes as the shape has. */
long omp2gpu_shape_bytes(const omp2gpu_shape *shape);

/* True only if every byte of `inner` is in `outer`. */
bool omp2gpu_shape_includes(const omp2gpu_shape *outer, const omp2gpu_shape *inner);

/* Whether so many runs are not worth telling apart from their hull. */
bool omp2gpu_is_thin(double runs, long run_bytes, long pitch);

/* Fills in gaps that are not worth keeping, and returns the access that this makes of `access`. */
int omp2gpu_shape_widen(omp2gpu_shape *shape, int access);

/* Appends the shape's runs to a list. */
void omp2gpu_shape_append(const omp2gpu_shape *shape, omp2gpu_spans *list);

/* The shape as a set, valid until the next call. It needs the lock. */
omp2gpu_view omp2gpu_shape_view(const omp2gpu_shape *shape);

#endif
