/* Changes are applied by an atomic exclusive or, which leaves other threads' bytes alone.
 * SPDX-License-Identifier: 0BSD
 */
#include "baseline.h"

#include "copy.h"

static char *baseline_at(const omp2gpu_block *block, long address) {
    return block->baseline + (address - block->node.span.low);
}

/* What the device has already is of unknown origin, so it is given up. */
void omp2gpu_baseline_begin(omp2gpu_block *block, omp2gpu_site site) {
    if (!block->baseline) {
        omp2gpu_block_host_access(block, OMP2GPU_WRITE, OMP2GPU_ONLY(block->node.span), site);
        omp2gpu_flush_to_host(site);
        block->baseline = omp2gpu_new((size_t)omp2gpu_length(block->node.span));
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
