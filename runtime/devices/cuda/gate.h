/* The host's side of the gate; see ../channel/channel.h.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_CUDA_GATE_H
#define OMP2GPU_CUDA_GATE_H

#include "call.h"

/* Asks the latest kernel to wait for an answer once it has reported. False if it is too late. */
bool omp2gpu_gate_reserve(void);
bool omp2gpu_gate_is_reserved(void);

/* Lets the kernel behind a reserved gate run as `call`. */
void omp2gpu_gate_open(const omp2gpu_call *call, const uint64_t *late);

/* Leaves a reserved gate closed, if there is one. */
void omp2gpu_gate_close(void);

/* Must precede all further work. If the gate was opened too late, this launches the call again. */
void omp2gpu_gate_confirm(void);

#endif
