/* Tests that the threads of a team agree on what a kernel takes from their leader alone.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_CORE_UNIFORMITY_H
#define OMP2GPU_CORE_UNIFORMITY_H

#include "../tables/description.h"

/* Each of these declines the launch if the threads differ, and does nothing outside a team. */
void omp2gpu_match_inputs(omp2gpu_launch *launch);
void omp2gpu_match_peek(omp2gpu_launch *launch, const void *base, long offset, long bytes,
                          int flags);
void omp2gpu_match_arrays(omp2gpu_launch *launch);

/* Makes current on the host what the other threads use in place of the leader's arrays. */
void omp2gpu_hand_others_to_host(omp2gpu_launch *launch);

#endif
