/* Device memory that lasts for one launch.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_SCRATCH_H
#define OMP2GPU_SCRATCH_H

#include "../tables/description.h"

/* The result that goes to `host`, or null. The shares of a team have one for each variable. */
omp2gpu_array *omp2gpu_result_for(omp2gpu_launch *launch, const void *host);

const char *omp2gpu_scratch_open(void);

/* Gives all scratch that has none a place in one buffer. */
const char *omp2gpu_scratch_place(omp2gpu_launch *launch);
void omp2gpu_scratch_queue_results(omp2gpu_launch *launch);

/* Brings home the results that needed no copy. It waits unless a flush just has. */
void omp2gpu_scratch_collect_results(omp2gpu_launch *launch);
void omp2gpu_scratch_release(omp2gpu_launch *launch);

#endif
