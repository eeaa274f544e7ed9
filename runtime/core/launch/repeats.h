/* A time loop describes the same memory in each step. Until the host interferes with it, such a launch
 * needs no lookups and no copies, so what the last one found is used again.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_REPEATS_H
#define OMP2GPU_REPEATS_H

#include "../tables/description.h"

/* Whether its loop has kept to the device for a while. */
static inline bool omp2gpu_is_steady(const omp2gpu_launch *launch) {
    enum { STEADY_RUNS = 8 };
    return launch->loop->device_runs_in_a_row >= STEADY_RUNS && !launch->declined;
}

/* Gives a launch the blocks, windows and needs of an earlier one, if those still hold. */
bool omp2gpu_repeat_recall(omp2gpu_launch *launch);

/* Whether the needs that were last recalled are still met. A launch may itself fetch data meanwhile. */
bool omp2gpu_repeat_still_holds(void);

/* For a launch whose memory has just been handed to the device. */
void omp2gpu_repeat_remember(const omp2gpu_launch *launch);

#endif
