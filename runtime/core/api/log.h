/* The points of a launch at which its logs are dealt with. All need the lock.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_LOG_H
#define OMP2GPU_LOG_H

#include "../tables/description.h"

/* When it begins. */
void omp2gpu_log_forget(void);

/* Once its kernels are started. It declines the launch if they have given up. */
void omp2gpu_log_collect(omp2gpu_launch *launch);

/* Once it has succeeded. */
void omp2gpu_log_prepare_replay(omp2gpu_launch *launch);

#endif
