/* The overlap checks behind which kernels spread inner loops, and assume that pointers do not
 * alias. SPDX-License-Identifier: 0BSD
 */
#include "../memory/registry.h"
#include "../tables/reachable.h"
#include "resolve.h"

static bool has_use(const omp2gpu_array *array, int access) {
    OMP2GPU_EACH(use, array->uses) {
        if (use->access & access) {
            return true;
        }
    }
    return false;
}

static omp2gpu_span reach_of(const omp2gpu_array *array, const omp2gpu_use *use) {
    omp2gpu_span hull = omp2gpu_shape_of(use->range, array->pointer, array->window).hull;
    return omp2gpu_is_empty(hull) ? array->window : hull;
}

static bool uses_collide(const omp2gpu_array *a, const omp2gpu_array *b) {
    OMP2GPU_EACH(one, a->uses) {
        OMP2GPU_EACH(other, b->uses) {
            if (((one->access | other->access) & OMP2GPU_OVERWRITE) &&
                omp2gpu_overlap(reach_of(a, one), reach_of(b, other))) {
                return true;
            }
        }
    }
    return false;
}

static bool touches(omp2gpu_view bytes, omp2gpu_span span) {
    omp2gpu_spans set = {(omp2gpu_span *)bytes.at, bytes.count, bytes.count};
    return omp2gpu_spans_touch(&set, span);
}

static bool rows_collide(const omp2gpu_array *set, const omp2gpu_array *pointer) {
    omp2gpu_view reads, writes;
    if (!omp2gpu_reachable_reaches(set, pointer->block, &reads, &writes)) {
        return false;
    }
    OMP2GPU_EACH(use, pointer->uses) {
        omp2gpu_span reach = reach_of(pointer, use);
        if (touches(writes, reach) ||
            ((use->access & OMP2GPU_OVERWRITE) && touches(reads, reach))) {
            return true;
        }
    }
    return false;
}

static bool is_set(const omp2gpu_array *array) { return array->role == OMP2GPU_POINTER_SET; }

static bool relates(const uint64_t *relation, const omp2gpu_array *a, const omp2gpu_array *b) {
    return relation[omp2gpu_set_number(a)] & omp2gpu_set_bit(b);
}

static bool is_resolved(omp2gpu_launch *launch) {
    return !launch->declined && !omp2gpu_resolve(launch);
}

/* All that a pointer may reach, as far as addresses tell. That serves a loop that runs on the host. */
static omp2gpu_span bounds_of(const omp2gpu_array *array) {
    omp2gpu_allocation found;
    if (array->launch->incomplete || is_set(array)) {
        return OMP2GPU_EVERYWHERE;
    }
    if (!array->has_unbounded) {
        return (omp2gpu_span){array->pointer + array->bounded.low, array->pointer + array->bounded.high};
    }
    bool is_inside = !array->shifted && !array->may_be_end;
    return is_inside && omp2gpu_registry_at(array->pointer, &found) ? found.span : OMP2GPU_EVERYWHERE;
}

int omp2gpu_no_alias(omp2gpu_array *a, omp2gpu_array *b) {
    if (!has_use(a, OMP2GPU_OVERWRITE) && !has_use(b, OMP2GPU_OVERWRITE)) {
        return 1;
    }
    if (!is_resolved(a->launch)) {
        return !omp2gpu_overlap(bounds_of(a), bounds_of(b));
    }
    if (is_set(a) && is_set(b)) {
        return a != b && !relates(omp2gpu_reachable_overlaps(a->launch)->sharing, a, b);
    }
    if (is_set(a) || is_set(b)) {
        return is_set(a) ? !rows_collide(a, b) : !rows_collide(b, a);
    }
    return !a->block || a->block != b->block || !uses_collide(a, b);
}

/* The array that holds all of a set's pointers. It must have been described first, which no set in
 * a cycle can claim throughout. */
static const omp2gpu_array *only_holder(const omp2gpu_array *set) {
    const omp2gpu_array *holder = NULL;
    OMP2GPU_EACH_ARRAY(array, set->launch) {
        OMP2GPU_EACH(use, array->uses) {
            if (use->to == set && ((holder && holder != array) || array->index >= set->index)) {
                return NULL;
            }
            holder = use->to == set ? array : holder;
        }
    }
    return holder;
}

/* Whether they meet only where all their subscripts are the same. */
static bool are_same(const omp2gpu_array *a, const omp2gpu_array *b) {
    const uint64_t *crossing = omp2gpu_reachable_overlaps(a->launch)->crossing;
    for (; a && b && is_set(a) && is_set(b); a = only_holder(a), b = only_holder(b)) {
        if (relates(crossing, a, a) || relates(crossing, a, b) || relates(crossing, b, b)) {
            return false;
        }
    }
    return a && b && !is_set(a) && !is_set(b) && a->pointer == b->pointer;
}

int omp2gpu_rows_no_alias(omp2gpu_array *set) {
    return is_resolved(set->launch) && are_same(set, set);
}

int omp2gpu_no_alias_or_same(omp2gpu_array *a, omp2gpu_array *b) {
    if (!a->launch->incomplete && !is_set(a) && !is_set(b) && a->pointer == b->pointer) {
        return 1;
    }
    return omp2gpu_no_alias(a, b) || (is_resolved(a->launch) && are_same(a, b));
}

int omp2gpu_no_alias_or_rows(omp2gpu_array *a, omp2gpu_array *b, long pitch) {
    bool are_known = !a->launch->incomplete && !is_set(a) && !is_set(b);
    return (are_known && pitch > 0 && (a->pointer - b->pointer) % pitch == 0) || omp2gpu_no_alias(a, b);
}
