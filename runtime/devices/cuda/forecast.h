/* Foresees the launch that follows a wait.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_CUDA_FORECAST_H
#define OMP2GPU_CUDA_FORECAST_H

#include "call.h"

/* Called as a wait begins. Gives the next call without its late arguments, or null if in doubt. */
const omp2gpu_call *omp2gpu_forecast(void);

/* Called for all work, which is null unless it is a launch. Returns whether that is the first since
 * a wait and was foreseen, and then gives its late arguments. One that is not `prompt` never is. */
bool omp2gpu_forecast_observe(const omp2gpu_call *call, bool is_prompt, uint64_t *late);

#endif
