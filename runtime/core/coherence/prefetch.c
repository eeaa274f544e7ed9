/* A run of a loop is either watched, to see which of its arrays the host reads whole, or trusted to
 * be like the last that was. Trust doubles each time that it is confirmed, so no more is fetched in
 * vain than was fetched with reason.
 * SPDX-License-Identifier: 0BSD
 */
#include "prefetch.h"

enum { WATCHED_ARRAYS = 32, LARGEST_PREFETCH = 16 * OMP2GPU_KIB, MOST_TRUSTED_RUNS = 255 };

/* The last launch, with what each of its arrays has left on the device. */
static struct {
    omp2gpu_loop_state *loop;
    omp2gpu_span spans[WATCHED_ARRAYS];
    unsigned written, read;
} last;

static void learn(omp2gpu_prefetch_set *prefetch) {
    if (prefetch->trusted_runs > 0) {
        prefetch->trusted_runs--;
        return;
    }
    bool is_confirmed = last.read == prefetch->arrays && __builtin_popcount(last.read) > 1;
    prefetch->trust = is_confirmed ? (int)omp2gpu_min(2 * prefetch->trust + 1, MOST_TRUSTED_RUNS) : 0;
    prefetch->trusted_runs = prefetch->trust;
    prefetch->arrays = last.read;
}

void omp2gpu_prefetch_begin(omp2gpu_loop_state *loop) {
    if (last.loop) {
        learn(&last.loop->prefetch);
    }
    last.loop = loop;
    last.written = last.read = 0;
}

void omp2gpu_prefetch_offer(size_t index, omp2gpu_span bytes) {
    if (index < WATCHED_ARRAYS && omp2gpu_length(bytes) <= LARGEST_PREFETCH) {
        last.spans[index] = bytes;
        last.written |= 1u << index;
    }
}

static unsigned arrays_now_on_host(const omp2gpu_block *block) {
    unsigned found = 0;
    for (unsigned rest = last.written; rest; rest &= rest - 1) {
        omp2gpu_span span = last.spans[__builtin_ctz(rest)];
        if (omp2gpu_includes(block->node.span, span) &&
            !omp2gpu_spans_touch(&block->host_stale, span)) {
            found |= rest & -rest;
        }
    }
    return found;
}

void omp2gpu_prefetch_follow(const omp2gpu_block *block) {
    unsigned asked = arrays_now_on_host(block);
    last.read |= asked;
    if (!asked || !last.loop->prefetch.trusted_runs || !(asked & last.loop->prefetch.arrays)) {
        return;
    }
    for (unsigned rest = last.loop->prefetch.arrays & last.written; rest; rest &= rest - 1) {
        omp2gpu_blocks_host_access(OMP2GPU_READ, OMP2GPU_ONLY(last.spans[__builtin_ctz(rest)]),
                                   last.loop->site);
    }
}
