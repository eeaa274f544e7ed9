/* What other threads and pending messages mean for a launch.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_CONFLICTS_H
#define OMP2GPU_CONFLICTS_H

#include "../tables/description.h"

/* Why no loop can be launched now; or null. */
const char *omp2gpu_conflict_for_all(void);

/* Why a resolved launch must stay on the CPU; or null. */
const char *omp2gpu_conflict_of(omp2gpu_launch *launch);

/* Gives a baseline to the blocks of a placed launch that need one. */
void omp2gpu_begin_baselines(omp2gpu_launch *launch);

#endif
