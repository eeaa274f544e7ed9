/* Copies of the pointers that a walk has followed.
 * SPDX-License-Identifier: 0BSD
 */
#include "snapshot.h"

static size_t bytes_of(const omp2gpu_followed *run) { return (size_t)omp2gpu_length(run->span); }

omp2gpu_snapshot omp2gpu_snapshot_of(const omp2gpu_reach *reach) {
    size_t bytes = 0;
    OMP2GPU_EACH(run, reach->slots) {
        bytes += bytes_of(run);
    }
    omp2gpu_snapshot snapshot = {omp2gpu_new(bytes), omp2gpu_dropped_blocks};
    char *next = snapshot.pointers;
    OMP2GPU_EACH(run, reach->slots) {
        memcpy(next, (const void *)run->span.low, bytes_of(run));
        next += bytes_of(run);
    }
    return snapshot;
}

bool omp2gpu_snapshot_holds(const omp2gpu_snapshot *snapshot, const omp2gpu_reach *reach) {
    if (snapshot->dropped_blocks != omp2gpu_dropped_blocks) {
        return false;
    }
    const char *next = snapshot->pointers;
    OMP2GPU_EACH(run, reach->slots) {
        if (omp2gpu_spans_touch(&run->block->host_stale, run->span) ||
            memcmp(next, (const void *)run->span.low, bytes_of(run)) != 0) {
            return false;
        }
        next += bytes_of(run);
    }
    return true;
}
