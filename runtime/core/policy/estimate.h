/* How long a run of a loop takes on either side, apart from its copies. It needs the lock.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_ESTIMATE_H
#define OMP2GPU_ESTIMATE_H

#include "../tables/description.h"

#define OMP2GPU_LAUNCH_SECONDS 4e-6

double omp2gpu_cpu_seconds(double work);

/* Whether the CPU finishes this much work before the device could. */
bool omp2gpu_is_tiny(double work);

/* At most how long the CPU takes for this run, by its earlier ones. 0 if it has had none. */
double omp2gpu_measured_cpu_seconds(const omp2gpu_launch *launch);

/* Whether a run of about this size has been timed on the device. */
bool omp2gpu_is_timed_on_device(const omp2gpu_launch *launch);

/* Whether the device may be so much slower that the CPU must be timed first. */
bool omp2gpu_needs_cpu_time(const omp2gpu_launch *launch);

/* What the device gains on a run whose grid is known. */
double omp2gpu_seconds_saved(const omp2gpu_launch *launch);

#endif
