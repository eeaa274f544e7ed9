/* Timing the candidates for a launch. omp2gpu_choose is its public side. It needs the lock.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_TUNING_H
#define OMP2GPU_TUNING_H

#include "../tables/description.h"

/* Before and after the kernels of an acquired launch. They wait for the device if it is timed. */
void omp2gpu_tuning_begin_run(omp2gpu_launch *launch);
void omp2gpu_tuning_end_run(omp2gpu_launch *launch);

void omp2gpu_tuning_write_profile(void);

/* Leaves what has been learnt in the cache folder. It takes the lock itself. */
void omp2gpu_tuning_save(void);

#endif
