/* SPDX-License-Identifier: 0BSD */
#include "copies.h"

#include "../base/settings.h"
#include "../coherence/exchange.h"
#include "pending.h"
#include "resolve.h"

/* Copying fewer bytes takes little longer than a launch. Tests lower it. */
#ifndef OMP2GPU_LEAST_TO_EXCHANGE
#define OMP2GPU_LEAST_TO_EXCHANGE (3 * OMP2GPU_MIB)
#endif

/* Copying so many bytes takes longer than a wait for the scalars on the device. */
enum { BYTES_PER_WAIT = 24 * OMP2GPU_MIB };

void omp2gpu_only_copies(omp2gpu_array *to, omp2gpu_array *from) {
    OMP2GPU_PUSH(to->launch->copies, (omp2gpu_array_copy){to, from});
}

static omp2gpu_shape shape_in_block(const omp2gpu_array *array, const omp2gpu_use *use) {
    long start = array->block->node.span.low;
    omp2gpu_span window = {array->window.low - start, array->window.high - start};
    return omp2gpu_shape_of(use->range, array->pointer - start, window);
}

static bool overwrites(const omp2gpu_use *use, const omp2gpu_shape *shape) {
    return use->access == OMP2GPU_OVERWRITE && use->sure && !shape->clipped;
}

/* Every array of the launch is used there, and no element twice. */
static bool find_copied(const omp2gpu_launch *launch, omp2gpu_shape *shape) {
    const omp2gpu_array *first = launch->copies.at[0].to;
    if (!first->block || first->uses.count != 1) {
        return false;
    }
    const omp2gpu_use *use = first->uses.at;
    *shape = shape_in_block(first, use);
    double bytes = (double)use->range.bytes * (double)use->range.rows * (double)use->range.planes;
    return overwrites(use, shape) && (double)omp2gpu_shape_bytes(shape) == bytes;
}

/* Whether they lie in different blocks, and at the same place in each. */
static bool are_parallel(const omp2gpu_array *a, const omp2gpu_array *b) {
    return a->block && b->block && a->block != b->block &&
           a->pointer - a->block->node.span.low == b->pointer - b->block->node.span.low;
}

static bool can_exchange_all(const omp2gpu_launch *launch, omp2gpu_shape *shape) {
    if (launch->copies.count == 0 || !omp2gpu_may_tune() || omp2gpu_verify_request()->file ||
        !find_copied(launch, shape) || omp2gpu_shape_bytes(shape) < OMP2GPU_LEAST_TO_EXCHANGE) {
        return false;
    }
    OMP2GPU_EACH(copy, launch->copies) {
        OMP2GPU_EACH_ARRAY(other, launch) {
            if (other->role != OMP2GPU_SCRATCH && other != copy->to && !are_parallel(copy->to, other)) {
                return false;
            }
        }
        omp2gpu_block *to = copy->to->block, *from = copy->from->block;
        if (!to->slab || !from->slab || !omp2gpu_can_exchange(to, from, shape)) {
            return false;
        }
    }
    return true;
}

static bool have_paid(const omp2gpu_loop_state *loop) { return 2 * loop->vain_exchanges <= loop->exchanges + 4; }

bool omp2gpu_copies_are_better_alone(omp2gpu_launch *launch) {
    omp2gpu_shape shape;
    if (!launch->is_fused || launch->copies.count == 0 || launch->declined || omp2gpu_resolve(launch) ||
        !can_exchange_all(launch, &shape)) {
        return false;
    }
    const omp2gpu_loop_state *last_writer = launch->copies.at[0].to->block->writer;
    long bytes = omp2gpu_shape_bytes(&shape) * (long)launch->copies.count;
    bool is_known_vain = launch->loop->device_runs > 2 || (last_writer && !have_paid(last_writer));
    return !is_known_vain && (bytes >= BYTES_PER_WAIT || !(launch->is_followed || omp2gpu_has_pending()));
}

/* Whether what its kernels are to write will surely be written, by them or by the CPU. */
static bool is_sure_to_run(const omp2gpu_launch *launch) {
    return !launch->may_give_up && launch->deadline == 0 && !omp2gpu_may_be_cancelled();
}

/* Returns whether the copy is still deferred. */
static bool precede_kernels(const omp2gpu_launch *launch, omp2gpu_deferred_copy *copy) {
    omp2gpu_shape overwritten = {0};
    bool is_needed = launch->reachable;
    OMP2GPU_EACH_ARRAY(array, launch) {
        int conflicts = array->block == copy->to ? OMP2GPU_WRITE : array->block == copy->from ? OMP2GPU_OVERWRITE : 0;
        OMP2GPU_EACH(use, array->uses) {
            if (!(use->access & conflicts)) {
                continue;
            }
            omp2gpu_shape shape = shape_in_block(array, use);
            if (omp2gpu_is_empty(shape.hull) || !omp2gpu_shapes_are_apart(&shape, &copy->shape)) {
                is_needed |= array->block == copy->from || !overwrites(use, &shape) || !is_sure_to_run(launch);
                overwritten = omp2gpu_shape_bytes(&shape) > omp2gpu_shape_bytes(&overwritten) ? shape : overwritten;
            }
        }
    }
    if (is_needed) {
        omp2gpu_deferred_make(copy);
    } else if (overwritten.bytes > 0) {
        omp2gpu_deferred_overwrite(copy, &overwritten);
    }
    return !is_needed && overwritten.bytes == 0;
}

bool omp2gpu_copies_exchange(omp2gpu_launch *launch) {
    omp2gpu_shape shape;
    if (!launch->is_fused && have_paid(launch->loop) && can_exchange_all(launch, &shape) && is_sure_to_run(launch)) {
        OMP2GPU_EACH(copy, launch->copies) {
            omp2gpu_exchange(copy->to->block, copy->from->block, &shape, launch->loop);
        }
        return true;
    }
    for (size_t index = 0; index < omp2gpu_deferred.count;) {
        index += precede_kernels(launch, &omp2gpu_deferred.at[index]);
    }
    return false;
}
