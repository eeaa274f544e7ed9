/* Keeps launches from taking over bytes that the host may change at any moment.
 * SPDX-License-Identifier: 0BSD
 */
#include "held.h"

#include "closure.h"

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

typedef struct {
    const omp2gpu_hold *hold;
    bool is_written;
} search;

static void look_at(void *context, omp2gpu_block *block, omp2gpu_view reads, omp2gpu_view writes) {
    (void)block, (void)reads;
    search *state = context;
    OMP2GPU_EACH(span, writes) {
        state->is_written |= omp2gpu_spans_touch(&state->hold->bytes, *span);
    }
}

static bool may_write(omp2gpu_launch *launch, const omp2gpu_hold *hold) {
    search state = {hold, false};
    OMP2GPU_EACH(need, launch->needs) {
        if (need->access & OMP2GPU_OVERWRITE) {
            look_at(&state, need->block, (omp2gpu_view){0}, omp2gpu_shape_view(&need->shape));
        }
    }
    omp2gpu_closure_visit(launch, OMP2GPU_ALL_BLOCKS, look_at, &state);
    return state.is_written;
}

const char *omp2gpu_holds_problem(omp2gpu_launch *launch) {
    OMP2GPU_EACH(hold, holds) {
        if (!(*hold)->is_certain && may_write(launch, *hold)) {
            return "it may write where a message may be arriving";
        }
    }
    return NULL;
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
