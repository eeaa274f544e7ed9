/* Hands launches to the driver in the way that keeps the device busiest.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_CUDA_QUEUE_H
#define OMP2GPU_CUDA_QUEUE_H

#include "call.h"

/* `work` estimates its operations. A call that fails has done nothing. */
const char *omp2gpu_queue_launch(const omp2gpu_call *call, double work);

/* Submits all launches, so that other work may follow on the stream. */
void omp2gpu_queue_drain(void);

/* The same before the host waits for a result, after which the device may be idle. */
void omp2gpu_queue_flush(void);

const char *omp2gpu_queue_finish(void);

#endif
