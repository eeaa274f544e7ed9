/* Keeps launches from taking over bytes that the host may change at any moment.
 * SPDX-License-Identifier: 0BSD
 */
#include "held.h"

static OMP2GPU_LIST(omp2gpu_hold *) holds;
static atomic_bool has_holds;

void omp2gpu_hold_begin(omp2gpu_hold *hold) {
    OMP2GPU_PUSH(holds, hold);
    has_holds = true;
}

void omp2gpu_hold_end(omp2gpu_hold *hold) {
    OMP2GPU_EACH(known, holds) {
        if (*known == hold) {
            *known = holds.at[--holds.count];
            break;
        }
    }
    has_holds = holds.count > 0;
}

void omp2gpu_holds_doubt(void) {
    if (has_holds) {
        omp2gpu_lock();
        OMP2GPU_EACH(hold, holds) {
            (*hold)->is_certain = false;
        }
        omp2gpu_unlock();
    }
}

void omp2gpu_holds_restore(omp2gpu_site site) {
    OMP2GPU_EACH(hold, holds) {
        omp2gpu_blocks_host_access(OMP2GPU_OVERWRITE, OMP2GPU_VIEW((*hold)->bytes), site);
    }
}

void omp2gpu_holds_remove_from(omp2gpu_spans *set) {
    OMP2GPU_EACH(hold, holds) {
        omp2gpu_spans_remove(set, OMP2GPU_VIEW((*hold)->bytes), NULL);
    }
}

bool omp2gpu_has_doubtful_holds(void) {
    OMP2GPU_EACH(hold, holds) {
        if (!(*hold)->is_certain) {
            return true;
        }
    }
    return false;
}

bool omp2gpu_is_doubtfully_held(omp2gpu_span bytes) {
    OMP2GPU_EACH(hold, holds) {
        if (!(*hold)->is_certain && omp2gpu_spans_touch(&(*hold)->bytes, bytes)) {
            return true;
        }
    }
    return false;
}
