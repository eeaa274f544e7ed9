/* Compares a launch's memory with claims and holds.
 * SPDX-License-Identifier: 0BSD
 */
#include "conflicts.h"

#include "../base/settings.h"
#include "../coherence/baseline.h"
#include "../coherence/claims.h"
#include "../coherence/held.h"
#include "../coherence/shared.h"
#include "../tables/reachable.h"

static const char claimed[] = "a thread that the program has started may be using its arrays";

const char *omp2gpu_conflict_for_all(void) {
    return omp2gpu_is_everything_claimed() ? claimed : NULL;
}

static void find_conflict(void *found, omp2gpu_block *block, omp2gpu_view reads,
                          omp2gpu_view writes) {
    (void)reads;
    const char **problem = found;
    *problem = omp2gpu_is_claimed(block->node.span) ? claimed : *problem;
    OMP2GPU_EACH(span, writes) {
        if (omp2gpu_is_doubtfully_held(*span)) {
            *problem = "it may write where a message may be arriving";
        }
    }
}

const char *omp2gpu_conflict_of(omp2gpu_launch *launch) {
    const char *problem = NULL;
    bool has_holds = omp2gpu_has_doubtful_holds();
    if (!has_holds && !omp2gpu_has_claimants()) {
        return NULL;
    }
    OMP2GPU_EACH(need, launch->needs) {
        omp2gpu_view none = {0};
        bool writes = has_holds && (need->access & OMP2GPU_OVERWRITE);
        find_conflict(&problem, need->block, none, writes ? omp2gpu_shape_view(&need->shape) : none);
    }
    omp2gpu_reachable_visit(launch, OMP2GPU_ALL_BLOCKS, find_conflict, &problem);
    return problem;
}

static void begin_in_set(void *set, omp2gpu_block *block, omp2gpu_view reads, omp2gpu_view writes) {
    (void)reads;
    const omp2gpu_array *array = set;
    if (writes.count > 0 && omp2gpu_reachable_reaches(array, block, NULL, NULL)) {
        omp2gpu_baseline_begin(block, array->launch->loop->site);
    }
}

/* No thread announces or claims such a block. A shared one has a merge of its own. */
static void begin_if_nonresident(void *launch, omp2gpu_block *block, omp2gpu_view reads,
                                 omp2gpu_view writes) {
    (void)reads;
    if (writes.count > 0 && !omp2gpu_is_resident(block) && !omp2gpu_is_shared(block)) {
        omp2gpu_baseline_begin(block, ((omp2gpu_launch *)launch)->loop->site);
    }
}

/* `verify` poisons the host's stale bytes, so they are no longer what the device was given. */
void omp2gpu_begin_baselines(omp2gpu_launch *launch) {
    if ((&omp2gpu_has_foreign_threads && !omp2gpu_has_foreign_threads) ||
        omp2gpu_verify_request()->file) {
        return;
    }
    OMP2GPU_EACH(need, launch->needs) {
        omp2gpu_view writes = {&need->shape.hull, need->access & OMP2GPU_OVERWRITE ? 1 : 0};
        begin_if_nonresident(launch, need->block, (omp2gpu_view){0}, writes);
    }
    omp2gpu_reachable_visit(launch, OMP2GPU_NONRESIDENT_BLOCKS, begin_if_nonresident, launch);
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (!array->has_escaped) {
            continue;
        }
        if (array->block) {
            omp2gpu_baseline_begin(array->block, launch->loop->site);
        } else if (array->role == OMP2GPU_POINTER_SET) {
            omp2gpu_reachable_visit(launch, OMP2GPU_UNSETTLED_BLOCKS, begin_in_set, array);
        }
    }
}
