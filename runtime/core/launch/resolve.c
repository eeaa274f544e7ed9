/* From a launch's description to the blocks and bytes that it means.
 * SPDX-License-Identifier: 0BSD
 */
#include "resolve.h"

#include "../coherence/shared.h"
#include "../coherence/slots.h"
#include "../tables/reachable.h"
#include "repeats.h"

static const char *find_window(omp2gpu_array *array);
static void make_temporaries(omp2gpu_launch *launch);

/* Whether its loop keeps to the device, which has all of the array, and uses most of it. */
static bool is_at_rest(const omp2gpu_array *array) {
    const omp2gpu_launch *launch = array->launch;
    const omp2gpu_block *block = array->block;
    return omp2gpu_is_steady(launch) && !launch->is_serial && omp2gpu_is_resident(block) &&
           block->device_stale.count == 0 && block->slots.count == 0 && !omp2gpu_is_shared(block) &&
           (array->has_unbounded || omp2gpu_length(array->bounded) >= omp2gpu_length(array->window) / 2);
}

/* The uses of an array at rest need not be told apart, unless they write what the host has too. */
static void append_needs(omp2gpu_array *array) {
    omp2gpu_needs *needs = &array->launch->needs;
    array->taken_whole = !is_at_rest(array)                                              ? 0
                         : omp2gpu_spans_cover(&array->block->host_stale, array->window) ? OMP2GPU_WRITE
                                                                                         : OMP2GPU_READ;
    int access = 0;
    OMP2GPU_EACH(use, array->uses) {
        if (use->access & ~array->taken_whole) {
            omp2gpu_append_needs(use, array->pointer, array->block, array->window, needs);
        } else {
            access |= use->access | OMP2GPU_READ;
        }
    }
    if (access) {
        OMP2GPU_PUSH(*needs, (omp2gpu_need){array->block, omp2gpu_solid(array->window), access});
    }
}

const char *omp2gpu_resolve(omp2gpu_launch *launch) {
    if (launch->resolved || launch->acquired) {
        return NULL;
    }
    omp2gpu_unresolve(launch);
    if (omp2gpu_repeat_recall(launch)) {
        launch->resolved = launch->is_repeated = true;
        return NULL;
    }
    OMP2GPU_EACH_ARRAY(array, launch) {
        OMP2GPU_TRY(find_window(array));
    }
    make_temporaries(launch);
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (array->block) {
            omp2gpu_block_refresh(array->block, launch->serial);
            append_needs(array);
        }
    }
    OMP2GPU_TRY(omp2gpu_reachable_find(launch));
    launch->resolved = true;
    return NULL;
}

void omp2gpu_unresolve(omp2gpu_launch *launch) {
    omp2gpu_reachable_release(launch);
    OMP2GPU_EACH(block, launch->temporaries) {
        omp2gpu_block_drop(*block);
    }
    launch->temporaries.count = launch->needs.count = 0;
    launch->resolved = launch->is_repeated = false;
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
    if (!array->pointer || !omp2gpu_is_plausible(array->pointer) || !holds_all) {
        return (omp2gpu_span){0, 0};
    }
    omp2gpu_allocation other;
    known = omp2gpu_from_pointer(known, array->pointer);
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
                     omp2gpu_reachable_reaches(search->set, block, NULL, NULL) &&
                     (holds_slots(block, reads) || holds_slots(block, writes));
}

static bool uses_slots(const omp2gpu_array *array) {
    slot_search search = {array, false};
    if (array->role == OMP2GPU_POINTER_SET) {
        omp2gpu_reachable_visit(array->launch, OMP2GPU_ALL_BLOCKS, seek_slots, &search);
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
