/* The memory that threads which the program has started are using.
 *
 * An announcement holds until the next launch, but such a thread cannot know when that is. So it
 * claims each allocation that it announces, until it ends, and a launch that needs one declines.
 *
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_CLAIMS_H
#define OMP2GPU_CLAIMS_H

#include "../base/spans.h"

/* Null unless this thread makes claims. */
extern _Thread_local omp2gpu_spans *omp2gpu_own_claims;

/* The program starts threads, or code outside the input calls in and might do so from several. This
 * is set before any team meets. */
extern atomic_bool omp2gpu_teams_may_overlap;

/* The rest needs the lock. */

bool omp2gpu_has_claimants(void);

/* Claims `bytes` and the allocations that they overlap, and returns all that. */
omp2gpu_span omp2gpu_claim(omp2gpu_span bytes);

/* Whether another thread has claimed any of these bytes. */
bool omp2gpu_is_claimed(omp2gpu_span bytes);
bool omp2gpu_is_everything_claimed(void);

#endif
