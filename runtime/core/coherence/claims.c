/* The claims of threads.
 * SPDX-License-Identifier: 0BSD
 */
#include "claims.h"

#include <pthread.h>

#include "slab.h"

atomic_bool omp2gpu_teams_may_overlap;
_Thread_local omp2gpu_spans *omp2gpu_own_claims;

static OMP2GPU_LIST(omp2gpu_spans *) claimants;
static pthread_key_t ending;

/* This also runs after pthread_exit, and before pthread_join returns. */
static void release(void *claims) {
    omp2gpu_lock();
    OMP2GPU_EACH(each, claimants) {
        if (*each == claims) {
            *each = claimants.at[--claimants.count];
        }
    }
    omp2gpu_own_claims = NULL;
    omp2gpu_update_need_of_calls();
    omp2gpu_unlock();
    omp2gpu_delete(((omp2gpu_spans *)claims)->at);
    omp2gpu_delete(claims);
}

void omp2gpu_expect_threads(void) { omp2gpu_teams_may_overlap = true; }

void omp2gpu_thread_begins(int claims_everything) {
    static bool has_key;
    omp2gpu_lock();
    has_key = has_key || pthread_key_create(&ending, release) == 0;
    if (!omp2gpu_own_claims) {
        omp2gpu_own_claims = omp2gpu_new(sizeof *omp2gpu_own_claims);
        OMP2GPU_PUSH(claimants, omp2gpu_own_claims);
        omp2gpu_update_need_of_calls();
    }
    if (has_key) {
        pthread_setspecific(ending, omp2gpu_own_claims);
    }
    if (claims_everything) {
        omp2gpu_claim(OMP2GPU_EVERYWHERE);
    }
    omp2gpu_unlock();
}

bool omp2gpu_has_claimants(void) { return claimants.count > 0; }

omp2gpu_span omp2gpu_claim(omp2gpu_span bytes) {
    omp2gpu_allocation found;
    if (omp2gpu_registry_at(bytes.low, &found)) {
        bytes.low = found.span.low;
    }
    if (omp2gpu_registry_at(bytes.high - 1, &found)) {
        bytes.high = found.span.high;
    }
    omp2gpu_spans_add(omp2gpu_own_claims, OMP2GPU_ONLY(bytes));
    return bytes;
}

bool omp2gpu_is_claimed(omp2gpu_span bytes) {
    OMP2GPU_EACH(claims, claimants) {
        if (*claims != omp2gpu_own_claims && omp2gpu_spans_touch(*claims, bytes)) {
            return true;
        }
    }
    return false;
}

bool omp2gpu_is_everything_claimed(void) {
    OMP2GPU_EACH(claims, claimants) {
        if (omp2gpu_spans_cover(*claims, OMP2GPU_EVERYWHERE)) {
            return true;
        }
    }
    return false;
}
