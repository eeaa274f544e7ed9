/* The points of a launch at which its kernels may be compared with its loop.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_CORE_VERIFY_H
#define OMP2GPU_CORE_VERIFY_H

#include "../tables/description.h"

/* Whether this run is to be compared. If so, the host now has all that the resolved launch uses. */
bool omp2gpu_verify_chooses(omp2gpu_launch *launch);

/* For a run that was chosen: once it is acquired, and in place of fetching its results. */
void omp2gpu_verify_inputs(omp2gpu_launch *launch);
void omp2gpu_verify_outputs(omp2gpu_launch *launch);

/* In place of those two, if the kernels did not run. */
/* Whether fused loops are running on the CPU to be compared, so that their own launchers must decline. */
bool omp2gpu_verify_has_fused_loops(void);

void omp2gpu_verify_abandon(void);

/* For any other run, once its results are on the host. */
void omp2gpu_verify_poison(omp2gpu_launch *launch);

/* At the start and the end of the process. */
void omp2gpu_verify_start(void);
void omp2gpu_verify_write_tallies(void);

#endif
