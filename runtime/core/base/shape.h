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

static inline bool omp2gpu_range_is_empty(omp2gpu_range range) {
    return range.bytes < 1 || range.planes < 1 || (range.rows < 1 && range.rows != OMP2GPU_ANY);
}
static inline bool omp2gpu_range_is_bounded(omp2gpu_range range) {
    return range.rows != OMP2GPU_ANY;
}

static inline omp2gpu_shape omp2gpu_solid(omp2gpu_span span) {
    return (omp2gpu_shape){span.low, omp2gpu_length(span), 1, 0, 1, 0, span, false};
}
static inline bool omp2gpu_is_solid(const omp2gpu_shape *shape) { return shape->rows == 1; }

omp2gpu_shape omp2gpu_normalised(const omp2gpu_range *range, long base, omp2gpu_span window);

/* Whether a range is bounded, ascends and lies inside the window. */
static inline bool omp2gpu_lies_in(const omp2gpu_range *range, long base, omp2gpu_span window,
                                   omp2gpu_span *hull) {
    long down, across;
    return range->bytes > 0 && range->rows > 0 && range->planes > 0 &&
           (range->pitch | range->plane_pitch) >= 0 &&
           !__builtin_mul_overflow(range->rows - 1, range->pitch, &down) &&
           !__builtin_mul_overflow(range->planes - 1, range->plane_pitch, &across) &&
           !__builtin_add_overflow(base, range->offset, &hull->low) &&
           !__builtin_add_overflow(hull->low, range->bytes, &hull->high) &&
           !__builtin_add_overflow(hull->high, down, &hull->high) &&
           !__builtin_add_overflow(hull->high, across, &hull->high) &&
           omp2gpu_includes(window, *hull);
}

/* Most ranges are in the normal form already, and every launch asks for each of its own. */
__attribute__((always_inline)) static inline omp2gpu_shape
omp2gpu_shape_of(omp2gpu_range range, long base, omp2gpu_span window) {
    omp2gpu_span hull;
    if (omp2gpu_lies_in(&range, base, window, &hull)) {
        bool has_gaps = range.rows > 1 && range.pitch > range.bytes, is_flat = range.planes == 1;
        if (is_flat && !has_gaps) {
            return omp2gpu_solid(hull);
        }
        if (is_flat || (has_gaps && range.plane_pitch - range.pitch > (range.rows - 1) * range.pitch)) {
            return (omp2gpu_shape){hull.low,     range.bytes, range.rows, range.pitch, range.planes,
                                   is_flat ? 0 : range.plane_pitch, hull, false};
        }
    }
    omp2gpu_range odd = range;
    return omp2gpu_normalised(&odd, base, window);
}

/* At least as many bytes as the shape has. */
long omp2gpu_shape_bytes(const omp2gpu_shape *shape);

static inline bool omp2gpu_shapes_are_equal(const omp2gpu_shape *a, const omp2gpu_shape *b) {
    return a->first == b->first && a->bytes == b->bytes && a->rows == b->rows &&
           a->pitch == b->pitch && a->planes == b->planes && a->plane_pitch == b->plane_pitch &&
           a->hull.low == b->hull.low && a->hull.high == b->hull.high;
}

/* True only if every byte of `inner` is in `outer`. */
bool omp2gpu_shape_includes(const omp2gpu_shape *outer, const omp2gpu_shape *inner);

/* True only if they have no byte in common. It sees that of a face and the interior `b`. */
bool omp2gpu_shapes_are_apart(const omp2gpu_shape *a, const omp2gpu_shape *b);

/* Whether so many runs are not worth telling apart from their hull. */
bool omp2gpu_is_thin(double runs, long run_bytes, long pitch);

/* Fills in gaps that are not worth keeping, and returns the access that this makes of `access`. */
int omp2gpu_shape_widen(omp2gpu_shape *shape, int access);

/* Appends the shape's runs to a list. */
void omp2gpu_shape_append(const omp2gpu_shape *shape, omp2gpu_spans *list);

/* The shape as a set, valid until the next call. It needs the lock. */
omp2gpu_view omp2gpu_shape_view(const omp2gpu_shape *shape);

#endif
