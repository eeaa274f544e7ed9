/* The calls by which a launcher says what memory its loop uses. They only take notes.
 * SPDX-License-Identifier: 0BSD
 */
#include "../launch/pending.h"
#include "../launch/resolve.h"
#include "../launch/startup.h"
#include "../launch/uniformity.h"
#include "../policy/timing.h"
#include "../tables/description.h"

enum { LONG_TABLE = 16384 };

static omp2gpu_array *with_flags(omp2gpu_array *array, int flags) {
    array->shifted = flags & OMP2GPU_SHIFTED;
    array->far_below = flags & OMP2GPU_FAR_BELOW;
    array->may_be_end = flags & OMP2GPU_MAY_BE_END;
    array->has_escaped = flags & OMP2GPU_ESCAPED;
    array->is_raw = flags & OMP2GPU_RAW;
    array->is_per_thread = flags & OMP2GPU_PER_THREAD;
    return array;
}

omp2gpu_array *omp2gpu_pointer(omp2gpu_launch *launch, const char *name, const void *pointer,
                               int flags) {
    omp2gpu_array *array = omp2gpu_new_array(launch, OMP2GPU_ONE_POINTER, name);
    array->pointer = (long)pointer;
    return with_flags(array, flags);
}

omp2gpu_array *omp2gpu_pointer_set(omp2gpu_launch *launch, const char *name, int flags) {
    return with_flags(omp2gpu_new_array(launch, OMP2GPU_POINTER_SET, name), flags);
}

omp2gpu_array *omp2gpu_counted_in(omp2gpu_array *array, size_t element_size) {
    array->element_size = (long)element_size;
    return array;
}

/* What overflows is more than any memory holds, and stays so. */
static inline long bytes_of(const omp2gpu_array *array, long elements) {
    long bytes;
    if (__builtin_mul_overflow(elements, array->element_size, &bytes)) {
        return elements < 0 ? -OMP2GPU_TOO_LARGE : OMP2GPU_TOO_LARGE;
    }
    return bytes;
}

static inline omp2gpu_range in_bytes(const omp2gpu_array *array, omp2gpu_range range) {
    return (omp2gpu_range){bytes_of(array, range.offset), bytes_of(array, range.bytes),
                           range.rows,                    bytes_of(array, range.pitch),
                           range.planes,                  bytes_of(array, range.plane_pitch)};
}

__attribute__((always_inline)) static inline omp2gpu_span hull_of(omp2gpu_range range) {
    return omp2gpu_shape_of(range, 0, OMP2GPU_EVERYWHERE).hull;
}

void omp2gpu_extent(omp2gpu_array *array, long first, long count) {
    array->has_extent = true;
    array->extent = hull_of(in_bytes(array, OMP2GPU_SPAN(first, count)));
    array->launch->resolved = false;
}

/* Passing the use through memory would take longer than all that is done with it. */
__attribute__((always_inline)) static inline void add_use_within(omp2gpu_array *array, omp2gpu_use use,
                                                                 omp2gpu_span hull) {
    array->bounded = omp2gpu_hull(array->bounded, hull);
    array->sure = use.sure ? omp2gpu_hull(array->sure, hull) : array->sure;
    OMP2GPU_PUSH(array->uses, use);
    array->launch->resolved = false;
}

__attribute__((noinline)) static void add_use(omp2gpu_array *array, omp2gpu_use use) {
    if (!omp2gpu_range_is_empty(use.range)) {
        bool is_bounded = omp2gpu_range_is_bounded(use.range);
        array->has_unbounded |= !is_bounded;
        add_use_within(array, use, is_bounded ? hull_of(use.range) : (omp2gpu_span){0, 0});
    }
}

/* Whether it is not empty, ascends from the pointer, and is too small for any product to overflow. */
static inline bool is_ordinary(omp2gpu_range range, long size) {
    unsigned long counts = ((unsigned long)range.rows - 1) | ((unsigned long)range.planes - 1);
    unsigned long lengths = ((unsigned long)range.bytes - 1) |
                            (unsigned long)(range.offset | range.pitch | range.plane_pitch);
    return (((unsigned long)size - 1) >> 8 | counts >> 16 | lengths >> 32) == 0;
}

void omp2gpu_uses(omp2gpu_array *array, int access, omp2gpu_range range) {
    omp2gpu_use use = {range, access & OMP2GPU_WRITE, access & OMP2GPU_MUST_ACCESS, NULL};
    long size = array->element_size;
    if (is_ordinary(range, size)) {
        use.range = (omp2gpu_range){range.offset * size, range.bytes * size, range.rows,
                                    range.pitch * size,  range.planes,       range.plane_pitch * size};
        long end = range.offset + range.bytes + (range.rows - 1) * range.pitch +
                   (range.planes - 1) * range.plane_pitch;
        add_use_within(array, use, (omp2gpu_span){use.range.offset, end * size});
    } else {
        use.range = range.rows == OMP2GPU_ANY ? range : in_bytes(array, range);
        add_use(array, use);
    }
}

/* Pointers that are only compared or subtracted read the bytes on both sides. A long table of them
 * marks the rows of one array, and is far quicker to follow if each stands for all of that. */
static void widen_row_marks(omp2gpu_array *set) {
    OMP2GPU_EACH(use, set->uses) {
        if (use->to || use->sure || use->access != OMP2GPU_READ) {
            return;
        }
    }
    if (set->may_be_end && !set->shifted && !set->has_extent && set->bounded.low == -1 &&
        set->bounded.high == 1) {
        set->uses.count = 0;
        omp2gpu_may_read(set, OMP2GPU_WHOLE);
    }
}

void omp2gpu_link(omp2gpu_array *from, omp2gpu_range slots, omp2gpu_array *to) {
    slots = in_bytes(from, slots);
    add_use(from, (omp2gpu_use){slots, OMP2GPU_READ, false, to});
    double pointers = omp2gpu_range_is_bounded(slots) && from != to
                          ? (double)omp2gpu_length(hull_of(slots)) / sizeof(void *)
                          : OMP2GPU_FAR;
    double rows = pointers * (from->role == OMP2GPU_POINTER_SET ? from->rows : 1);
    to->rows = rows > to->rows ? rows : to->rows;
    if (pointers >= LONG_TABLE && from != to) {
        widen_row_marks(to);
    }
    if (!from->launch->declined && from->launch->is_timed &&
        !omp2gpu_timing_admits_rows(from->launch, rows)) {
        omp2gpu_decline(from->launch, NULL);
    }
}

static void decline_unknown(omp2gpu_launch *launch) {
    launch->incomplete = true;
    omp2gpu_decline(launch, "it may read through a pointer into memory of unknown size");
}

int omp2gpu_may_wrap(omp2gpu_launch *launch) {
    launch->incomplete = true;
    omp2gpu_decline(launch, "an integer in its bounds or subscripts may wrap around");
    return omp2gpu_acquire(launch);
}

int omp2gpu_flag_is_set(omp2gpu_launch *launch) {
    launch->incomplete = true;
    omp2gpu_decline(launch, "a flag is set whose branch only the CPU can run");
    return omp2gpu_acquire(launch);
}

void omp2gpu_hoisted_load(omp2gpu_launch *launch, void *into, size_t bytes, const void *base, long offset,
                  int flags) {
    long address = (long)((unsigned long)base + (unsigned long)offset);
    omp2gpu_allocation found;
    bool is_known = omp2gpu_allocation_at(address, &found) && (long)bytes <= found.span.high - address;
    if (!base) {
        memset(into, 0, bytes);
    } else if (!is_known && omp2gpu_is_cancelled(launch->loop->site)) {
        memset(into, 0, bytes);
        omp2gpu_decline(launch, NULL);
    } else if (is_known || (flags & OMP2GPU_MUST_ACCESS)) {
        omp2gpu_host_range(OMP2GPU_READ, (void *)address, (long)bytes, 1, 0,
                           launch->loop->site.file, launch->loop->site.line);
        memcpy(into, (void *)address, bytes);
        omp2gpu_match_peek(launch, base, offset, (long)bytes, flags);
        launch->resolved = false;
    } else {
        memset(into, 0, bytes);
        decline_unknown(launch);
    }
}

void omp2gpu_read_table(omp2gpu_array *array, void *into, size_t bytes) {
    omp2gpu_launch *launch = array->launch;
    memset(into, 0, bytes);
    if (launch->declined || omp2gpu_overruns_memory(launch) || omp2gpu_await_device() ||
        omp2gpu_resolve(launch) || !array->block) {
        return;
    }
    long low = omp2gpu_max(array->pointer, array->window.low);
    long high = omp2gpu_min(array->pointer + (long)bytes, array->window.high);
    if (low < high) {
        omp2gpu_host_range(OMP2GPU_READ, (void *)low, high - low, 1, 0, launch->loop->site.file,
                           launch->loop->site.line);
        memcpy((char *)into + (low - array->pointer), (void *)low, (size_t)(high - low));
    }
}

long omp2gpu_bytes_from(omp2gpu_launch *launch, const void *pointer) {
    omp2gpu_allocation found;
    if (omp2gpu_registry_at((long)pointer, &found)) {
        return found.span.high - (long)pointer;
    }
    decline_unknown(launch);
    return 0;
}
