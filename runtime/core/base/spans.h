/* Sets of bytes, as sorted lists of address intervals that neither overlap nor touch.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_SPANS_H
#define OMP2GPU_SPANS_H

#include "support.h"

/* The addresses from `low` up to, but without, `high`. */
typedef struct {
    long low, high;
} omp2gpu_span;

/* More than any address, with room left for arithmetic. */
#define OMP2GPU_FAR (1L << 60)
#define OMP2GPU_EVERYWHERE ((omp2gpu_span){-OMP2GPU_FAR, OMP2GPU_FAR})

typedef OMP2GPU_LIST(omp2gpu_span) omp2gpu_spans;

/* A borrowed set. */
typedef struct {
    const omp2gpu_span *at;
    size_t count;
} omp2gpu_view;

#define OMP2GPU_VIEW(set) ((omp2gpu_view){(set).at, (set).count})
#define OMP2GPU_ONLY(span) ((omp2gpu_view){&(span), 1})

static inline long omp2gpu_length(omp2gpu_span span) { return span.high - span.low; }
static inline bool omp2gpu_is_empty(omp2gpu_span span) { return span.high <= span.low; }
static inline bool omp2gpu_includes(omp2gpu_span outer, omp2gpu_span inner) {
    return outer.low <= inner.low && inner.high <= outer.high;
}
static inline omp2gpu_span omp2gpu_common(omp2gpu_span a, omp2gpu_span b) {
    return (omp2gpu_span){omp2gpu_max(a.low, b.low), omp2gpu_min(a.high, b.high)};
}
static inline bool omp2gpu_overlap(omp2gpu_span a, omp2gpu_span b) {
    return !omp2gpu_is_empty(omp2gpu_common(a, b));
}
static inline omp2gpu_span omp2gpu_hull(omp2gpu_span a, omp2gpu_span b) {
    if (omp2gpu_is_empty(a) || omp2gpu_is_empty(b)) {
        return omp2gpu_is_empty(a) ? b : a;
    }
    return (omp2gpu_span){omp2gpu_min(a.low, b.low), omp2gpu_max(a.high, b.high)};
}
static inline omp2gpu_span omp2gpu_view_hull(omp2gpu_view view) {
    return view.count ? (omp2gpu_span){view.at[0].low, view.at[view.count - 1].high}
                      : (omp2gpu_span){0, 0};
}

bool omp2gpu_spans_touch(const omp2gpu_spans *set, omp2gpu_span span);
bool omp2gpu_spans_cover(const omp2gpu_spans *set, omp2gpu_span span);
long omp2gpu_spans_bytes_in(const omp2gpu_spans *set, omp2gpu_span span);

/* The interval of the set, or the gap between two, in which `address` lies. */
omp2gpu_span omp2gpu_spans_around(const omp2gpu_spans *set, long address);

/* These return whether the set changed. They need the lock. What was taken out replaces the
 * contents of `removed`, unless that is null. */
bool omp2gpu_spans_add(omp2gpu_spans *set, omp2gpu_view added);
bool omp2gpu_spans_remove(omp2gpu_spans *set, omp2gpu_view unwanted, omp2gpu_spans *removed);

/* Adds an interval that starts no lower than the last one. */
void omp2gpu_spans_append(omp2gpu_spans *set, omp2gpu_span span);

/* Turns any list of intervals into a set. */
void omp2gpu_spans_tidy(omp2gpu_spans *list);

#endif
