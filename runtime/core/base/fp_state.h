/* A thread's floating-point environment.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_FP_STATE_H
#define OMP2GPU_FP_STATE_H

#include "support.h"

/* Why a kernel would not compute what this thread does; or null. Ask without the lock. */
const char *omp2gpu_fp_problem(void);

/* Whether the program was compiled with flags that give up denormal numbers. */
bool omp2gpu_fp_is_relaxed(void);

/* The runtime and the driver work in the default environment, and leave no exception raised. */
void omp2gpu_fp_enter(void);
void omp2gpu_fp_leave(void);

/* Rounds upwards if `direction` is positive, downwards if negative, and otherwise to nearest. */
void omp2gpu_fp_round(int direction);

#endif
