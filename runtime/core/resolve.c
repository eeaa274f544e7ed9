/* From a launch's description to the blocks and bytes that it means.
 * SPDX-License-Identifier: 0BSD
 */
#include "resolve.h"

#include "closure.h"
#include "slots.h"

static const char *find_window(omp2gpu_array *array);
static void make_temporaries(omp2gpu_launch *launch);

const char *omp2gpu_resolve(omp2gpu_launch *launch) {
    if (launch->resolved || launch->acquired) {
        return NULL;
    }
    omp2gpu_unresolve(launch);
    OMP2GPU_EACH_ARRAY(array, launch) {
        OMP2GPU_TRY(find_window(array));
    }
    make_temporaries(launch);
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (array->block) {
            omp2gpu_block_refresh(array->block, launch->serial);
            OMP2GPU_EACH(use, array->uses) {
                omp2gpu_append_needs(use, array->pointer, array->block, array->window,
                                     &launch->needs);
            }
        }
    }
    OMP2GPU_TRY(omp2gpu_closure_find(launch));
    launch->resolved = true;
    return NULL;
}

void omp2gpu_unresolve(omp2gpu_launch *launch) {
    omp2gpu_closure_release(launch);
    OMP2GPU_EACH(block, launch->temporaries) {
        omp2gpu_block_drop(*block);
    }
    launch->temporaries.count = launch->needs.count = 0;
    launch->resolved = false;
}

static omp2gpu_span from_pointer(omp2gpu_span span, long pointer) {
    return (omp2gpu_span){pointer + span.low, pointer + span.high};
}

static bool is_plausible(long pointer) { return -OMP2GPU_FAR < pointer && pointer < OMP2GPU_FAR; }

/* Finds an allocation that holds most of `span`, while others have at most a fringe of it. */
static bool holds_most(omp2gpu_span span, omp2gpu_allocation *best) {
    long most = 0, all = 0;
    omp2gpu_allocation next;
    for (omp2gpu_span rest = span; !omp2gpu_is_empty(rest) && omp2gpu_registry_first(rest, &next);
         rest.low = next.span.high) {
        long bytes = omp2gpu_length(omp2gpu_common(rest, next.span));
        all += bytes;
        if (bytes > most) {
            most = bytes;
            *best = next;
        }
    }
    return most > 0 && all - most <= most / 8;
}

/* Whether one allocation ends at `pointer` and another starts, and the uses could lie in either. */
static bool is_between_two(const omp2gpu_array *array, long pointer) {
    bool may_lie_below = array->has_unbounded || array->bounded.low < 0;
    bool may_lie_above = array->has_unbounded || array->bounded.high > 0;
    omp2gpu_allocation below, above;
    return array->may_be_end && may_lie_below && may_lie_above &&
           omp2gpu_registry_at(pointer - 1, &below) && below.span.high == pointer &&
           omp2gpu_registry_at(pointer, &above);
}

bool omp2gpu_locate(const omp2gpu_array *array, long pointer, omp2gpu_allocation *found) {
    if (!is_plausible(pointer)) {
        return false;
    }
    if (!omp2gpu_is_empty(array->sure)) {
        return omp2gpu_registry_at(pointer + array->sure.low, found);
    }
    if (!omp2gpu_is_empty(array->extent)) {
        return omp2gpu_registry_at(pointer + array->extent.low, found);
    }
    if (is_between_two(array, pointer)) {
        return false;
    }
    bool has_bounded = !omp2gpu_is_empty(array->bounded);
    if (array->shifted) {
        return (has_bounded && holds_most(from_pointer(array->bounded, pointer), found)) ||
               omp2gpu_registry_just_above(pointer, found);
    }
    if (has_bounded && !array->has_unbounded && array->bounded.high <= 0) {
        return omp2gpu_registry_at(pointer - 1, found);
    }
    return omp2gpu_registry_at(pointer, found) ||
           (omp2gpu_registry_at(pointer - 1, found) && found->kind == OMP2GPU_HEAP);
}

const char *omp2gpu_window_of(const omp2gpu_array *array, long pointer, omp2gpu_span allocation,
                              omp2gpu_span *window) {
    if (!omp2gpu_is_empty(array->sure) &&
        !omp2gpu_includes(allocation, from_pointer(array->sure, pointer))) {
        return omp2gpu_problem("it uses `%s` beyond the end of its allocation", array->name);
    }
    *window = allocation;
    if (!omp2gpu_is_empty(array->extent)) {
        omp2gpu_span promised = omp2gpu_hull(array->extent, array->sure);
        *window = omp2gpu_common(allocation, from_pointer(promised, pointer));
    }
    return NULL;
}

static bool is_passed_as_null(const omp2gpu_array *array) {
    bool has_no_elements = array->has_extent && omp2gpu_is_empty(array->extent);
    return array->uses.count == 0 ||
           (omp2gpu_is_empty(array->sure) && (!array->pointer || has_no_elements));
}

/* The untracked bytes that are known to exist and to hold all that is used, if any. */
static omp2gpu_span untracked_window(const omp2gpu_array *array) {
    omp2gpu_span known = omp2gpu_hull(array->extent, array->sure);
    bool holds_all = !omp2gpu_is_empty(array->extent) ||
                     (!array->has_unbounded && omp2gpu_includes(known, array->bounded));
    if (!array->pointer || !is_plausible(array->pointer) || !holds_all) {
        return (omp2gpu_span){0, 0};
    }
    omp2gpu_allocation other;
    known = from_pointer(known, array->pointer);
    return omp2gpu_registry_first(known, &other) ? (omp2gpu_span){0, 0} : known;
}

/* Sets the window, and the block unless it is to be a temporary one. */
static const char *find_window(omp2gpu_array *array) {
    array->block = NULL;
    array->window = (omp2gpu_span){0, 0};
    if (array->role != OMP2GPU_ONE_POINTER || is_passed_as_null(array)) {
        return NULL;
    }
    omp2gpu_allocation found;
    if (omp2gpu_locate(array, array->pointer, &found)) {
        array->block = omp2gpu_block_of(&found, array->name);
        return omp2gpu_window_of(array, array->pointer, found.span, &array->window);
    }
    array->window = untracked_window(array);
    if (omp2gpu_is_empty(array->window)) {
        return omp2gpu_problem("the extent of `%s` is unknown; put `#pragma omp2gpu "
                               "extent(%s[0:length])` before the loop and convert again",
                               array->name, array->name);
    }
    return NULL;
}

static bool lacks_block(const omp2gpu_array *array) {
    return !array->block && !omp2gpu_is_empty(array->window);
}

/* Windows that overlap share a block, so that aliases stay aliases. */
static void make_temporaries(omp2gpu_launch *launch) {
    static omp2gpu_spans untracked;
    untracked.count = 0;
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (lacks_block(array)) {
            OMP2GPU_PUSH(untracked, array->window);
        }
    }
    omp2gpu_spans_tidy(&untracked);
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (lacks_block(array) && !(array->block = omp2gpu_block_first(array->window))) {
            omp2gpu_allocation merged = {.span =
                                             omp2gpu_spans_around(&untracked, array->window.low),
                                         .kind = OMP2GPU_TEMPORARY};
            array->block = omp2gpu_block_of(&merged, array->name);
            OMP2GPU_PUSH(launch->temporaries, array->block);
        }
    }
}

static bool holds_slots(const omp2gpu_block *block, omp2gpu_view bytes) {
    OMP2GPU_EACH(span, bytes) {
        if (omp2gpu_slots_touch(block, *span)) {
            return true;
        }
    }
    return false;
}

typedef struct {
    const omp2gpu_array *set;
    bool found;
} slot_search;

static void seek_slots(void *context, omp2gpu_block *block, omp2gpu_view reads,
                       omp2gpu_view writes) {
    slot_search *search = context;
    search->found |= block->slots.count > 0 &&
                     omp2gpu_closure_reaches(search->set, block, NULL, NULL) &&
                     (holds_slots(block, reads) || holds_slots(block, writes));
}

static bool uses_slots(const omp2gpu_array *array) {
    slot_search search = {array, false};
    if (array->role == OMP2GPU_POINTER_SET) {
        omp2gpu_closure_visit(array->launch, OMP2GPU_ALL_BLOCKS, seek_slots, &search);
    } else if (array->block && array->block->slots.count > 0) {
        OMP2GPU_EACH(use, array->uses) {
            omp2gpu_shape shape = omp2gpu_shape_of(use->range, array->pointer, array->window);
            search.found |= holds_slots(array->block, omp2gpu_shape_view(&shape));
        }
    }
    return search.found;
}

const char *omp2gpu_raw_problem(omp2gpu_launch *launch) {
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (array->is_raw && uses_slots(array)) {
            return omp2gpu_problem("it uses pointers in `%s` as plain data, and they have other "
                                   "values on the device",
                                   array->name);
        }
    }
    return NULL;
}

void omp2gpu_append_needs(const omp2gpu_use *use, long pointer, omp2gpu_block *block,
                          omp2gpu_span window, omp2gpu_needs *needs) {
    if (omp2gpu_block_is_cheaper_whole(block)) {
        OMP2GPU_PUSH(*needs,
                     (omp2gpu_need){block, omp2gpu_solid(window), use->access | OMP2GPU_READ});
        return;
    }
    omp2gpu_need need = {block, omp2gpu_shape_of(use->range, pointer, window), use->access};
    if (need.shape.clipped || omp2gpu_is_empty(need.shape.hull)) {
        need.access |= OMP2GPU_READ;
    }
    if (omp2gpu_is_empty(need.shape.hull)) {
        need.shape = omp2gpu_solid(window);
    }
    if (!omp2gpu_is_announced(block) && (need.access & OMP2GPU_OVERWRITE)) {
        /* Other threads may own the gaps, so only the written bytes go back. */
        OMP2GPU_PUSH(*needs, (omp2gpu_need){block, need.shape, OMP2GPU_OVERWRITE});
        need.access &= OMP2GPU_READ;
    }
    if (need.access) {
        need.access = omp2gpu_shape_widen(&need.shape, need.access);
        OMP2GPU_PUSH(*needs, need);
    }
}
