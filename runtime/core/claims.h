/* The memory that threads which the program has started are using.
 *
 * An announcement holds until the next launch, but such a thread cannot know when that is. So it
 * claims each allocation that it announces, until it ends, and a launch that needs one declines.
 *
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_CLAIMS_H
#define OMP2GPU_CLAIMS_H

#include "launch.h"

/* Null unless this thread makes claims. */
extern _Thread_local omp2gpu_spans *omp2gpu_own_claims;

/* The rest needs the lock. */

bool omp2gpu_has_claimants(void);

/* Claims `bytes` and the allocations that they overlap, and returns all that. */
omp2gpu_span omp2gpu_claim(omp2gpu_span bytes);

/* Why no loop can be launched now, and why this resolved one cannot; or null. */
const char *omp2gpu_claim_on_everything(void);
const char *omp2gpu_claims_problem(omp2gpu_launch *launch);

#endif
