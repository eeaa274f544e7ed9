/* The overlap check behind which kernels may assume that their pointers do not alias.
 * SPDX-License-Identifier: 0BSD
 */
#include "closure.h"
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

/* Sets are told apart by whole blocks only. */
int omp2gpu_apart(omp2gpu_array *a, omp2gpu_array *b) {
    if (!has_use(a, OMP2GPU_OVERWRITE) && !has_use(b, OMP2GPU_OVERWRITE)) {
        return 1;
    }
    if (a->launch->declined || omp2gpu_resolve(a->launch)) {
        return 0;
    }
    if (a->role == OMP2GPU_POINTER_SET || b->role == OMP2GPU_POINTER_SET) {
        return !omp2gpu_closure_shares_block(a, b);
    }
    return !a->block || a->block != b->block || !uses_collide(a, b);
}
