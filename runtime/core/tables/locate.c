/* From a pointer and its uses to an allocation and its bytes.
 * SPDX-License-Identifier: 0BSD
 */
#include "locate.h"

/* Finds an allocation that holds most of `span`, while others have at most a fringe of it, if any. */
static bool holds_most(omp2gpu_span span, bool allows_fringe, omp2gpu_allocation *best) {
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
    return most > 0 && all - most <= (allows_fringe ? most / 8 : 0);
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

/* Finds the allocation that starts at `pointer` or just above, unless another is as likely. */
static bool lies_just_below(const omp2gpu_array *array, long pointer, omp2gpu_allocation *found) {
    omp2gpu_allocation other;
    if (!omp2gpu_registry_just_above(pointer, found)) {
        return false;
    }
    omp2gpu_span further = {found->span.high, pointer + OMP2GPU_JUST_ABOVE + 1};
    return (omp2gpu_is_empty(further) || !omp2gpu_registry_first(further, &other)) &&
           !(array->may_be_end && omp2gpu_registry_at(pointer - 1, &other));
}

bool omp2gpu_locate(const omp2gpu_array *array, long pointer, omp2gpu_allocation *found) {
    if (!omp2gpu_is_plausible(pointer)) {
        return false;
    }
    if (!omp2gpu_is_empty(array->sure)) {
        return omp2gpu_allocation_at(pointer + array->sure.low, found);
    }
    if (!omp2gpu_is_empty(array->extent)) {
        return omp2gpu_allocation_at(pointer + array->extent.low, found);
    }
    if (is_between_two(array, pointer)) {
        return false;
    }
    bool has_bounded = !omp2gpu_is_empty(array->bounded);
    if (array->shifted) {
        omp2gpu_span used = omp2gpu_from_pointer(array->bounded, pointer);
        return (has_bounded && holds_most(used, !array->far_below, found)) ||
               (!array->far_below && lies_just_below(array, pointer, found));
    }
    if (has_bounded && !array->has_unbounded && array->bounded.high <= 0) {
        return omp2gpu_allocation_at(pointer - 1, found);
    }
    return omp2gpu_allocation_at(pointer, found) ||
           (omp2gpu_allocation_at(pointer - 1, found) && found->kind == OMP2GPU_HEAP);
}

const char *omp2gpu_window_of(const omp2gpu_array *array, long pointer, omp2gpu_span allocation,
                              omp2gpu_span *window) {
    if (!omp2gpu_is_empty(array->sure) &&
        !omp2gpu_includes(allocation, omp2gpu_from_pointer(array->sure, pointer))) {
        return omp2gpu_problem("it uses `%s` beyond the end of its allocation", array->name);
    }
    *window = allocation;
    if (!omp2gpu_is_empty(array->extent)) {
        omp2gpu_span promised = omp2gpu_hull(array->extent, array->sure);
        *window = omp2gpu_common(allocation, omp2gpu_from_pointer(promised, pointer));
    }
    return NULL;
}

/* Most uses are one run of bytes inside the window, or all of it. Others give an empty span. */
static omp2gpu_span plain_span(const omp2gpu_range *range, long pointer, omp2gpu_span window) {
    omp2gpu_span hull;
    if (range->planes != 1) {
        return (omp2gpu_span){0, 0};
    }
    if (range->rows == OMP2GPU_ANY) {
        return range->pitch == 1 ? window : (omp2gpu_span){0, 0};
    }
    return range->rows == 1 && omp2gpu_lies_in(range, pointer, window, &hull) ? hull : (omp2gpu_span){0, 0};
}

/* Whether it has gaps, but as few as an interior does. */
static bool is_dense(const omp2gpu_shape *shape) {
    return !omp2gpu_is_solid(shape) && omp2gpu_shape_bytes(shape) >= omp2gpu_length(shape->hull) / 8 * 7;
}

void omp2gpu_append_needs(const omp2gpu_use *use, long pointer, omp2gpu_block *block,
                          omp2gpu_span window, omp2gpu_needs *needs) {
    omp2gpu_span plain = plain_span(&use->range, pointer, window);
    if (!omp2gpu_is_empty(plain) && omp2gpu_is_resident(block) && !block->memo) {
        OMP2GPU_RESERVE(*needs, needs->count + 1);
        omp2gpu_need *need = &needs->at[needs->count++];
        need->block = block;
        need->shape = omp2gpu_solid(plain);
        need->access = use->access | (use->range.rows == OMP2GPU_ANY ? OMP2GPU_READ : 0);
        return;
    }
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
    if (omp2gpu_block_is_probed(block) && is_dense(&need.shape)) {
        need.shape = omp2gpu_solid(need.shape.hull);
        need.access |= OMP2GPU_READ;
    }
    if (!omp2gpu_is_resident(block) && (need.access & OMP2GPU_OVERWRITE)) {
        /* Other threads may own the gaps, so only the written bytes go back. */
        OMP2GPU_PUSH(*needs, (omp2gpu_need){block, need.shape, OMP2GPU_OVERWRITE});
        need.access &= OMP2GPU_READ;
    }
    if (need.access) {
        need.access = omp2gpu_shape_widen(&need.shape, need.access);
        OMP2GPU_PUSH(*needs, need);
    }
}
