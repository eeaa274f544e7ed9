/* SPDX-License-Identifier: 0BSD */
#include "repeats.h"

#include "../coherence/shared.h"
#include "../coherence/slab.h"

enum { SLOT_BITS = 10 };

typedef struct {
    long pointer;
    omp2gpu_span extent, sure, bounded, window;
    size_t use_count;
    int taken_whole;
    omp2gpu_block *block;
    /* While its slab has this version, the block exists and the host has left it alone. */
    const omp2gpu_slab *slab;
    unsigned long version;
} found_array;

typedef struct {
    /* That of the last launch which came here. Only one that comes twice is worth remembering. */
    uint64_t key;
    const omp2gpu_loop_state *loop;
    OMP2GPU_LIST(found_array) arrays;
    OMP2GPU_LIST(omp2gpu_use) uses;
    omp2gpu_needs needs;
} repeat;

static repeat repeats[1 << SLOT_BITS];
/* For the launch in progress: what it repeats, and else where it may be remembered, if anywhere. */
static repeat *recalled, *vacant;

static unsigned long version_of(const omp2gpu_slab *slab) { return slab->layout_changes + slab->interferences; }
static bool are_equal(omp2gpu_span a, omp2gpu_span b) { return a.low == b.low && a.high == b.high; }
static bool is_plain(const omp2gpu_block *block) { return block->slots.count == 0 && !omp2gpu_is_shared(block); }

static uint64_t key_of(const omp2gpu_launch *launch) {
    uint64_t key = (uint64_t)launch->loop;
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (array->role != OMP2GPU_SCRATCH) {
            key = key * 31 + (uint64_t)array->pointer;
            key = (key + (uint64_t)array->bounded.low * 7 + (uint64_t)array->bounded.high) * 0x9e3779b97f4a7c15u;
        }
    }
    return key;
}

static bool has_uses(const omp2gpu_array *array, const omp2gpu_use *known, int taken_whole) {
    OMP2GPU_EACH(use, array->uses) {
        bool range_matters = use->access & ~taken_whole;
        if (use->access != known->access || use->to ||
            (range_matters && memcmp(&use->range, &known->range, sizeof use->range) != 0)) {
            return false;
        }
        known++;
    }
    return true;
}

static bool is_untouched(const found_array *known) {
    return !known->block || version_of(known->slab) == known->version;
}

static bool is_as_found(const omp2gpu_array *array, const found_array *known, const omp2gpu_use *uses) {
    return array->role == OMP2GPU_ONE_POINTER && array->pointer == known->pointer &&
           array->uses.count == known->use_count && are_equal(array->extent, known->extent) &&
           are_equal(array->sure, known->sure) && are_equal(array->bounded, known->bounded) &&
           has_uses(array, uses, known->taken_whole) && is_untouched(known) &&
           (!known->block || is_plain(known->block));
}

static bool take_arrays(omp2gpu_launch *launch, const repeat *earlier) {
    size_t index = 0, first_use = 0;
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (array->role == OMP2GPU_SCRATCH) {
            continue;
        }
        const found_array *known = index < earlier->arrays.count ? &earlier->arrays.at[index++] : NULL;
        if (!known || !is_as_found(array, known, earlier->uses.at + first_use)) {
            return false;
        }
        first_use += known->use_count;
        array->block = known->block;
        array->window = known->window;
    }
    return index == earlier->arrays.count;
}

static void copy_needs(omp2gpu_needs *to, const omp2gpu_needs *from) {
    OMP2GPU_RESERVE(*to, from->count);
    memcpy(to->at, from->at, from->count * sizeof *to->at);
    to->count = from->count;
}

bool omp2gpu_repeat_recall(omp2gpu_launch *launch) {
    vacant = NULL;
    if (!omp2gpu_is_steady(launch)) {
        return false;
    }
    uint64_t key = key_of(launch);
    repeat *earlier = &repeats[key >> (64 - SLOT_BITS)];
    if (earlier->key != key) {
        earlier->key = key;
        return false;
    }
    if (earlier->loop != launch->loop || !take_arrays(launch, earlier)) {
        vacant = earlier;
        return false;
    }
    copy_needs(&launch->needs, &earlier->needs);
    recalled = earlier;
    return true;
}

bool omp2gpu_repeat_still_holds(void) {
    OMP2GPU_EACH(known, recalled->arrays) {
        if (!is_untouched(known)) {
            return false;
        }
    }
    return true;
}

/* A new allocation beside it could change what a doubtful pointer is taken to mean. */
static bool is_found_for_good(const omp2gpu_array *array) {
    omp2gpu_span span = array->block->node.span;
    bool is_inside = array->pointer >= span.low && array->pointer < span.high;
    return !omp2gpu_is_empty(array->sure) || (is_inside && !array->shifted && !array->may_be_end);
}

static bool can_recur(const omp2gpu_array *array) {
    if (array->role != OMP2GPU_ONE_POINTER) {
        return array->role == OMP2GPU_SCRATCH;
    }
    return array->block ? omp2gpu_is_resident(array->block) && is_plain(array->block) &&
                              !array->has_escaped && is_found_for_good(array)
                        : array->uses.count == 0;
}

static void remember_array(repeat *own, const omp2gpu_array *array) {
    const omp2gpu_slab *slab = array->block ? array->block->slab : NULL;
    OMP2GPU_PUSH(own->arrays, (found_array){array->pointer, array->extent, array->sure, array->bounded,
                                            array->window, array->uses.count, array->taken_whole,
                                            array->block, slab, slab ? version_of(slab) : 0});
    OMP2GPU_EACH(use, array->uses) {
        OMP2GPU_PUSH(own->uses, *use);
    }
}

void omp2gpu_repeat_remember(const omp2gpu_launch *launch) {
    if (!vacant || launch->reachable || launch->needs.count == 0) {
        return;
    }
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (!can_recur(array)) {
            return;
        }
    }
    vacant->loop = launch->loop;
    vacant->arrays.count = vacant->uses.count = 0;
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (array->role != OMP2GPU_SCRATCH) {
            remember_array(vacant, array);
        }
    }
    copy_needs(&vacant->needs, &launch->needs);
}
