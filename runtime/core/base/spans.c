/* Sets of bytes. A change rebuilds only the stretch of the list that it concerns.
 * SPDX-License-Identifier: 0BSD
 */
#include "spans.h"

static omp2gpu_spans rebuilt;

/* The index of the first interval that ends above `address`. */
static size_t first_above(const omp2gpu_spans *set, long address) {
    size_t low = 0, high = set->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (set->at[middle].high > address) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

bool omp2gpu_spans_touch(const omp2gpu_spans *set, omp2gpu_span span) {
    size_t index = first_above(set, span.low);
    return index < set->count && omp2gpu_overlap(set->at[index], span);
}

bool omp2gpu_spans_cover(const omp2gpu_spans *set, omp2gpu_span span) {
    size_t index = first_above(set, span.low);
    return index < set->count && omp2gpu_includes(set->at[index], span);
}

long omp2gpu_spans_bytes_in(const omp2gpu_spans *set, omp2gpu_span span) {
    long bytes = 0;
    size_t index = first_above(set, span.low);
    for (; index < set->count && omp2gpu_overlap(set->at[index], span); index++) {
        bytes += omp2gpu_length(omp2gpu_common(set->at[index], span));
    }
    return bytes;
}

omp2gpu_span omp2gpu_spans_around(const omp2gpu_spans *set, long address) {
    size_t index = first_above(set, address);
    if (index < set->count && set->at[index].low <= address) {
        return set->at[index];
    }
    return (omp2gpu_span){index > 0 ? set->at[index - 1].high : -OMP2GPU_FAR,
                          index < set->count ? set->at[index].low : OMP2GPU_FAR};
}

/* Appends an interval that starts no lower than the last one. */
void omp2gpu_spans_append(omp2gpu_spans *set, omp2gpu_span span) {
    if (omp2gpu_is_empty(span)) {
        return;
    }
    if (set->count > 0 && span.low <= set->at[set->count - 1].high) {
        set->at[set->count - 1].high = omp2gpu_max(set->at[set->count - 1].high, span.high);
    } else {
        OMP2GPU_PUSH(*set, span);
    }
}

/* Replaces the intervals from `first` up to `end` by the rebuilt ones, if they differ. */
static bool splice(omp2gpu_spans *set, size_t first, size_t end) {
    size_t bytes = rebuilt.count * sizeof *set->at;
    if (rebuilt.count == end - first && (!bytes || !memcmp(set->at + first, rebuilt.at, bytes))) {
        return false;
    }
    size_t tail = set->count - end;
    OMP2GPU_RESERVE(*set, first + rebuilt.count + tail);
    memmove(set->at + first + rebuilt.count, set->at + end, tail * sizeof *set->at);
    if (bytes) {
        memcpy(set->at + first, rebuilt.at, bytes);
    }
    set->count = first + rebuilt.count + tail;
    return true;
}

bool omp2gpu_spans_add(omp2gpu_spans *set, omp2gpu_view added) {
    omp2gpu_span hull = omp2gpu_view_hull(added);
    if (omp2gpu_is_empty(hull) || omp2gpu_spans_cover(set, hull)) {
        return false;
    }
    size_t first = first_above(set, hull.low - 1), end = first, next = 0;
    rebuilt.count = 0;
    for (; end < set->count && set->at[end].low <= hull.high; end++) {
        for (; next < added.count && added.at[next].low < set->at[end].low; next++) {
            omp2gpu_spans_append(&rebuilt, added.at[next]);
        }
        omp2gpu_spans_append(&rebuilt, set->at[end]);
    }
    for (; next < added.count; next++) {
        omp2gpu_spans_append(&rebuilt, added.at[next]);
    }
    return splice(set, first, end);
}

/* Rebuilds one interval without the `unwanted` ones, and skips those that end within it. */
static void cut(omp2gpu_span rest, omp2gpu_view *unwanted, omp2gpu_spans *removed) {
    for (; unwanted->count > 0 && unwanted->at->low < rest.high;
         unwanted->at++, unwanted->count--) {
        omp2gpu_span hole = omp2gpu_common(rest, *unwanted->at);
        if (omp2gpu_is_empty(hole)) {
            continue;
        }
        if (removed) {
            omp2gpu_spans_append(removed, hole);
        }
        omp2gpu_spans_append(&rebuilt, (omp2gpu_span){rest.low, hole.low});
        rest.low = hole.high;
        if (unwanted->at->high > rest.high) {
            break;
        }
    }
    omp2gpu_spans_append(&rebuilt, rest);
}

bool omp2gpu_spans_remove(omp2gpu_spans *set, omp2gpu_view unwanted, omp2gpu_spans *removed) {
    omp2gpu_span hull = omp2gpu_view_hull(unwanted);
    size_t first = first_above(set, hull.low), end = first;
    rebuilt.count = 0;
    if (removed) {
        removed->count = 0;
    }
    for (; end < set->count && set->at[end].low < hull.high; end++) {
        cut(set->at[end], &unwanted, removed);
    }
    return splice(set, first, end);
}

static int by_start(const void *a, const void *b) {
    return omp2gpu_order(((const omp2gpu_span *)a)->low, ((const omp2gpu_span *)b)->low);
}

void omp2gpu_spans_tidy(omp2gpu_spans *list) {
    size_t count = list->count;
    OMP2GPU_SORT(*list, by_start);
    list->count = 0;
    for (size_t index = 0; index < count; index++) {
        omp2gpu_spans_append(list, list->at[index]);
    }
}
