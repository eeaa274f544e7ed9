/* Under OMP2GPU_OFFLOAD=auto, bounds what the first run of a doubtful loop can lose on the device.
 * Everything here needs the lock.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_DEADLINE_H
#define OMP2GPU_DEADLINE_H

#include "../tables/description.h"

/* Gives the launch a deadline if it needs one, and then fetches all data, so that the program can
 * go on without the device. */
void omp2gpu_deadline_set(omp2gpu_launch *launch);

/* The launch's data has been handed over, and its kernels come next. */
void omp2gpu_deadline_begin(omp2gpu_launch *launch);

/* Waits for its kernels until the deadline. If they miss it, the launch is declined. */
void omp2gpu_deadline_await(omp2gpu_launch *launch);

/* Whether kernels that missed a deadline are still running. Until they end, nothing may wait for
 * the device. */
bool omp2gpu_device_is_blocked(void);

#endif
