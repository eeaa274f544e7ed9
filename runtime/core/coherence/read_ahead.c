/* Every miss raises a score, much if it continues the last one and a little if not. Once the score
 * passes an allowance, which probes and halos stay within, a miss takes a window along that doubles
 * as the score rises. The rows of one table share a score, and the window spreads over their slab.
 * SPDX-License-Identifier: 0BSD
 */
#include "read_ahead.h"

#include "slab.h"

enum {
    SCORE_PER_DOUBLING = 8,
    SCORE_ALLOWANCE = 64,
    FIRST_WINDOW_BITS = 8,
    LAST_WINDOW_BITS = 48,
    LARGEST_ELEMENT = 64,
    /* Copying this much takes about as long as asking for it. */
    LARGEST_SCATTERED_WINDOW = 256 * OMP2GPU_KIB,
    WHOLE_FETCHES = 32,
    /* The misses of one sweep take as long as a copy of this much. */
    LARGEST_SWEPT_BLOCK = 4 * OMP2GPU_MIB,
    WATCHED_FAMILIES = 16
};

static omp2gpu_misses *misses_of(omp2gpu_block *block, bool writes) {
    static omp2gpu_misses of_families[WATCHED_FAMILIES][2];
    omp2gpu_misses *misses =
        &(block->family ? of_families[block->family % WATCHED_FAMILIES] : block->misses)[writes];
    if (misses->epoch != omp2gpu_epoch) {
        *misses = (omp2gpu_misses){.epoch = omp2gpu_epoch};
    }
    return misses;
}

static long window_bytes(long score) {
    long bits = FIRST_WINDOW_BITS + (score - SCORE_ALLOWANCE) / SCORE_PER_DOUBLING;
    return score < SCORE_ALLOWANCE ? 1 : 1L << omp2gpu_min(bits, LAST_WINDOW_BITS);
}

/* Once its misses have cost as much as a copy of all of it, a block comes whole for a while. */
static bool is_better_whole(omp2gpu_block *block, const omp2gpu_misses *misses) {
    if (block->family || misses->count == 1) {
        return !block->family && block->whole_fetches_left > 0 && block->whole_fetches_left--;
    }
    if (misses->scattered > SCORE_ALLOWANCE &&
        misses->scattered > omp2gpu_length(block->node.span) / LARGEST_SCATTERED_WINDOW) {
        block->whole_fetches_left = WHOLE_FETCHES;
        return true;
    }
    /* No more is fetched on trust than has been swept. */
    long bytes = omp2gpu_length(block->node.span);
    if (bytes <= LARGEST_SWEPT_BLOCK && misses->score >= SCORE_ALLOWANCE &&
        window_bytes(misses->score) >= bytes / 2) {
        block->whole_fetches_left = block->trusted_sweeps;
        block->trusted_sweeps = (int)omp2gpu_min(2 * block->trusted_sweeps + 1, WHOLE_FETCHES);
        return true;
    }
    return false;
}

/* `window` holds offsets in the slab. */
static void access_within(omp2gpu_block *block, int access, omp2gpu_span window,
                          omp2gpu_site site) {
    long shift = block->node.span.low - block->offset;
    omp2gpu_span part =
        omp2gpu_common((omp2gpu_span){window.low + shift, window.high + shift}, block->node.span);
    if (!omp2gpu_is_empty(part)) {
        omp2gpu_block_host_access(block, access, OMP2GPU_ONLY(part), site);
    }
}

static void access_family(const omp2gpu_block *block, int access, omp2gpu_span window,
                          omp2gpu_site site) {
    const omp2gpu_member *members = block->slab->members.at;
    size_t index = block->member;
    while (index > 0 && members[index - 1].end > window.low) {
        index--;
    }
    for (; index < block->slab->members.count; index++) {
        if (members[index].block && members[index].block->family == block->family) {
            access_within(members[index].block, access, window, site);
        }
        if (members[index].end >= window.high) {
            break;
        }
    }
}

void omp2gpu_read_ahead(omp2gpu_block *block, int access, const omp2gpu_shape *shape,
                        omp2gpu_site site) {
    if (access == OMP2GPU_OVERWRITE && omp2gpu_shape_bytes(shape) > LARGEST_ELEMENT) {
        return;
    }
    omp2gpu_misses *misses = misses_of(block, access != OMP2GPU_READ);
    long low = omp2gpu_device_offset(block, shape->hull.low);
    omp2gpu_span place = {low, low + omp2gpu_length(shape->hull)};
    omp2gpu_span near = {place.low - LARGEST_ELEMENT, place.high + LARGEST_ELEMENT};
    bool continues = omp2gpu_is_solid(shape) && omp2gpu_overlap(near, misses->last);
    misses->score += continues ? SCORE_PER_DOUBLING : 1;
    misses->count++;
    misses->scattered += !continues;
    long unit = window_bytes(misses->score);
    unit = continues ? unit : omp2gpu_min(unit, LARGEST_SCATTERED_WINDOW);
    if (is_better_whole(block, misses)) {
        /* Whatever is marked as written must go back, and scattered writes often keep to one part. */
        omp2gpu_block_host_access(block, OMP2GPU_READ, OMP2GPU_ONLY(block->node.span), site);
        unit = omp2gpu_max(unit, LARGEST_SCATTERED_WINDOW);
    }
    misses->last = (omp2gpu_span){place.low / unit * unit, omp2gpu_round_up(place.high, unit)};
    if (unit == 1 || unit < shape->pitch) {
        return;
    }
    if (block->family) {
        access_family(block, access | OMP2GPU_READ, misses->last, site);
    } else {
        access_within(block, access | OMP2GPU_READ, misses->last, site);
    }
}
