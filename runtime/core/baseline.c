/* Changes are applied by an atomic exclusive or, which leaves other threads' bytes alone.
 * SPDX-License-Identifier: 0BSD
 */
#include "baseline.h"

#include "closure.h"
#include "copy.h"
#include "findings.h"
#include "shared.h"

static char *baseline_at(const omp2gpu_block *block, long address) {
    return block->baseline + (address - block->node.span.low);
}

/* What the device has already is of unknown origin, so it is given up. */
static void begin(omp2gpu_block *block, omp2gpu_site site) {
    if (!block->baseline) {
        omp2gpu_block_host_access(block, OMP2GPU_WRITE, OMP2GPU_ONLY(block->node.span), site);
        omp2gpu_flush_to_host(site);
        block->baseline = omp2gpu_new((size_t)omp2gpu_length(block->node.span));
    }
}

static void begin_in_set(void *set, omp2gpu_block *block, omp2gpu_view reads, omp2gpu_view writes) {
    (void)reads;
    const omp2gpu_array *array = set;
    if (writes.count > 0 && omp2gpu_closure_reaches(array, block, NULL, NULL)) {
        begin(block, array->launch->loop->site);
    }
}

/* No thread announces or claims such a block. A shared one has a merge of its own. */
static void begin_if_unannounced(void *launch, omp2gpu_block *block, omp2gpu_view reads,
                                 omp2gpu_view writes) {
    (void)reads;
    if (writes.count > 0 && !omp2gpu_is_announced(block) && !omp2gpu_is_shared(block)) {
        begin(block, ((omp2gpu_launch *)launch)->loop->site);
    }
}

/* `verify` poisons the host's stale bytes, so they are no longer what the device was given. */
void omp2gpu_baselines_begin(omp2gpu_launch *launch) {
    if ((&omp2gpu_has_foreign_threads && !omp2gpu_has_foreign_threads) ||
        omp2gpu_verify_request()->file) {
        return;
    }
    OMP2GPU_EACH(need, launch->needs) {
        omp2gpu_view writes = {&need->shape.hull, need->access & OMP2GPU_OVERWRITE ? 1 : 0};
        begin_if_unannounced(launch, need->block, (omp2gpu_view){0}, writes);
    }
    omp2gpu_closure_visit(launch, OMP2GPU_UNANNOUNCED_BLOCKS, begin_if_unannounced, launch);
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (!array->has_escaped) {
            continue;
        }
        if (array->block) {
            begin(array->block, launch->loop->site);
        } else if (array->role == OMP2GPU_POINTER_SET) {
            omp2gpu_closure_visit(launch, OMP2GPU_UNSETTLED_BLOCKS, begin_in_set, array);
        }
    }
}

void omp2gpu_baseline_set(const omp2gpu_block *block, omp2gpu_span host, const char *values) {
    if (block->baseline) {
        memcpy(baseline_at(block, host.low), values, (size_t)omp2gpu_length(host));
    }
}

void omp2gpu_baseline_merge(const omp2gpu_block *block, omp2gpu_span host, const char *values) {
    const char *known = baseline_at(block, host.low);
    for (long at = 0, width; at < omp2gpu_length(host); at += width) {
        long address = host.low + at;
        uint64_t before, after;
        width = address % 8 == 0 && host.high - address >= 8 ? 8 : 1;
        if (width == 8) {
            memcpy(&before, known + at, sizeof before);
            memcpy(&after, values + at, sizeof after);
            if (before != after) {
                __atomic_fetch_xor((uint64_t *)address, before ^ after, __ATOMIC_RELAXED);
            }
        } else if (known[at] != values[at]) {
            *(char *)address = values[at];
        }
    }
    omp2gpu_baseline_set(block, host, values);
}
