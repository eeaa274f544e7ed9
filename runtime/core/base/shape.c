/* Strided ranges. Bounds that a guard keeps from ever being reached can be wild, so they are
 * normalised in 128 bits and cut to the window before they are narrowed.
 * SPDX-License-Identifier: 0BSD
 */
#include "shape.h"

__extension__ typedef __int128 wide;

typedef struct {
    wide count, pitch;
} axis;

typedef struct {
    wide first, bytes;
    axis rows, planes;
} box;

static const axis no_axis = {1, 0};

static wide reach(axis along) { return (along.count - 1) * along.pitch; }

static wide floor_divide(wide value, wide divisor) {
    return value / divisor - (value % divisor < 0);
}

static axis ascending(axis along, wide *first) {
    if (along.count == 1 || along.pitch == 0) {
        return no_axis;
    }
    if (along.pitch < 0) {
        *first += reach(along);
        along.pitch = -along.pitch;
    }
    return along;
}

/* Rows that start below the window and end above it. */
static axis rows_across(box *shape, wide pitch, omp2gpu_span window) {
    pitch = pitch < 0 ? -pitch : pitch;
    if (pitch == 0) {
        return no_axis;
    }
    wide end = shape->first + reach(shape->planes) + shape->bytes;
    shape->first += floor_divide(window.low - end, pitch) * pitch;
    return (axis){(window.high - shape->first) / pitch + 2, pitch};
}

static void join_axes(box *shape) {
    if (shape->rows.count == 1 ||
        (shape->planes.count > 1 && shape->planes.pitch < shape->rows.pitch)) {
        axis outer = shape->rows;
        shape->rows = shape->planes;
        shape->planes = outer;
    }
    while (shape->rows.count > 1 && shape->rows.pitch <= shape->bytes) {
        shape->bytes += reach(shape->rows);
        shape->rows = shape->planes;
        shape->planes = no_axis;
    }
    if (shape->planes.count > 1 && shape->planes.pitch % shape->rows.pitch == 0 &&
        shape->planes.pitch <= shape->rows.count * shape->rows.pitch) {
        shape->rows.count += reach(shape->planes) / shape->rows.pitch;
        shape->planes = no_axis;
    }
}

/* Drops the steps along an axis whose `extent` bytes miss the window. */
static axis trimmed(axis along, wide *first, wide extent, omp2gpu_span window) {
    if (along.count <= 1 || (*first >= window.low && *first + reach(along) < window.high)) {
        return along;
    }
    wide skipped = floor_divide(window.low - extent - *first, along.pitch) + 1;
    wide end = floor_divide(window.high - 1 - *first, along.pitch) + 1;
    skipped = skipped < 0 ? 0 : skipped;
    along.count = (end < along.count ? end : along.count) - skipped;
    *first += skipped * along.pitch;
    return along.count == 1 ? no_axis : along;
}

static wide end_of(const box *shape) {
    return shape->first + reach(shape->planes) + reach(shape->rows) + shape->bytes;
}

static omp2gpu_span within(wide low, wide high, omp2gpu_span window) {
    if (high <= window.low || low >= window.high) {
        return (omp2gpu_span){0, 0};
    }
    return (omp2gpu_span){low < window.low ? window.low : (long)low,
                          high > window.high ? window.high : (long)high};
}

static omp2gpu_shape narrowed(box shape, omp2gpu_span window) {
    shape.planes = trimmed(shape.planes, &shape.first, reach(shape.rows) + shape.bytes, window);
    if (shape.planes.count == 1) {
        shape.rows = trimmed(shape.rows, &shape.first, shape.bytes, window);
    }
    if (shape.planes.count < 1 || shape.rows.count < 1) {
        return omp2gpu_solid((omp2gpu_span){0, 0});
    }
    omp2gpu_span hull = within(shape.first, end_of(&shape), window);
    if (shape.rows.count == 1 || shape.first < -2 * OMP2GPU_FAR ||
        end_of(&shape) > 2 * OMP2GPU_FAR) {
        return omp2gpu_solid(hull);
    }
    return (omp2gpu_shape){(long)shape.first,
                           (long)shape.bytes,
                           (long)shape.rows.count,
                           (long)shape.rows.pitch,
                           (long)shape.planes.count,
                           (long)shape.planes.pitch,
                           hull,
                           false};
}

omp2gpu_shape omp2gpu_normalised(const omp2gpu_range *given, long base, omp2gpu_span window) {
    omp2gpu_range range = *given;
    if (omp2gpu_range_is_empty(range)) {
        return omp2gpu_solid((omp2gpu_span){0, 0});
    }
    box shape = {(wide)base + range.offset, range.bytes, no_axis, no_axis};
    shape.planes = ascending((axis){range.planes, range.plane_pitch}, &shape.first);
    shape.rows = omp2gpu_range_is_bounded(range)
                     ? ascending((axis){range.rows, range.pitch}, &shape.first)
                     : rows_across(&shape, range.pitch, window);
    join_axes(&shape);
    omp2gpu_shape result = narrowed(shape, window);
    result.clipped = shape.first < window.low || end_of(&shape) > window.high;
    return result;
}

long omp2gpu_shape_bytes(const omp2gpu_shape *shape) {
    double bytes = (double)shape->bytes * (double)shape->rows * (double)shape->planes;
    long hull = omp2gpu_length(shape->hull);
    return bytes < (double)hull ? (long)bytes : hull;
}

/* Whether the inner steps are among the outer ones. It leaves the offset within one step. */
static bool axis_includes(long count, long pitch, long inner_count, long inner_pitch,
                          long *offset) {
    if (inner_count > 1 && inner_pitch != pitch) {
        return false;
    }
    long skipped = count > 1 ? *offset / pitch : 0;
    *offset -= skipped * pitch;
    return skipped + inner_count <= count;
}

bool omp2gpu_shape_includes(const omp2gpu_shape *outer, const omp2gpu_shape *inner) {
    if (!omp2gpu_includes(outer->hull, inner->hull)) {
        return false;
    }
    long offset = inner->first - outer->first;
    return omp2gpu_is_solid(outer) ||
           (offset >= 0 &&
            axis_includes(outer->planes, outer->plane_pitch, inner->planes, inner->plane_pitch,
                          &offset) &&
            axis_includes(outer->rows, outer->pitch, inner->rows, inner->pitch, &offset) &&
            offset + inner->bytes <= outer->bytes);
}

/* How far a shape reaches from its first byte, if steps of whole periods are left out. */
static long extent_modulo(const omp2gpu_shape *shape, long period) {
    long down = shape->pitch % period ? (shape->rows - 1) * shape->pitch : 0;
    long across = shape->plane_pitch % period ? (shape->planes - 1) * shape->plane_pitch : 0;
    return shape->bytes + down + across;
}

static bool are_apart_modulo(const omp2gpu_shape *a, const omp2gpu_shape *b, long period) {
    long start = period > 0 ? ((a->first - b->first) % period + period) % period : 0;
    return start > 0 && start >= extent_modulo(b, period) && start + extent_modulo(a, period) <= period;
}

bool omp2gpu_shapes_are_apart(const omp2gpu_shape *a, const omp2gpu_shape *b) {
    return !omp2gpu_overlap(a->hull, b->hull) || are_apart_modulo(a, b, b->pitch) ||
           are_apart_modulo(a, b, b->plane_pitch);
}

bool omp2gpu_is_thin(double runs, long run_bytes, long pitch) {
    bool dense = runs > 16 && run_bytes <= 64 && pitch <= 256;
    /* So many rows take longer to tell apart than all of them take to copy. */
    bool has_slight_gaps = runs > 1 << 15 && pitch - run_bytes <= pitch / 32;
    return dense || has_slight_gaps || runs > (run_bytes < 256 ? 1 << 18 : 1 << 22);
}

int omp2gpu_shape_widen(omp2gpu_shape *shape, int access) {
    while (!omp2gpu_is_solid(shape) && omp2gpu_is_thin((double)shape->rows * (double)shape->planes,
                                                       shape->bytes, shape->pitch)) {
        long row_bytes = (shape->rows - 1) * shape->pitch + shape->bytes;
        omp2gpu_range planes = OMP2GPU_ROWS(0, row_bytes, shape->planes, shape->plane_pitch);
        *shape = omp2gpu_shape_of(planes, shape->first, shape->hull);
        access |= OMP2GPU_READ;
    }
    return access;
}

void omp2gpu_shape_append(const omp2gpu_shape *shape, omp2gpu_spans *list) {
    if (omp2gpu_is_solid(shape)) {
        if (!omp2gpu_is_empty(shape->hull)) {
            OMP2GPU_PUSH(*list, shape->hull);
        }
        return;
    }
    for (long plane = 0; plane < shape->planes; plane++) {
        wide first = shape->first + plane * shape->plane_pitch;
        axis rows = trimmed((axis){shape->rows, shape->pitch}, &first, shape->bytes, shape->hull);
        for (long row = 0, low = (long)first; row < rows.count; row++, low += shape->pitch) {
            OMP2GPU_PUSH(*list,
                         omp2gpu_common((omp2gpu_span){low, low + shape->bytes}, shape->hull));
        }
    }
}

omp2gpu_view omp2gpu_shape_view(const omp2gpu_shape *shape) {
    static omp2gpu_spans runs;
    runs.count = 0;
    omp2gpu_shape_append(shape, &runs);
    if (shape->planes > 1) {
        omp2gpu_spans_tidy(&runs);
    }
    return OMP2GPU_VIEW(runs);
}
