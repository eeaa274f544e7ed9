/* Lets `omp2gpu verify` compare kernels with their loops. Only builds that define OMP2GPU_VERIFY
 * include it; see core/verify.c.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_VERIFY_H
#define OMP2GPU_VERIFY_H

#include "omp2gpu.h"

/* A launcher's call, with the numbers that it uses. core/values.h describes `layout`. */
#define OMP2GPU_DESCRIBED(call, is_collective, layout) \
    (omp2gpu_verify_calling(layout, is_collective), call)

/* Stands for the call in `if (!call) loop`. Its parentheses make `if (!call) while (turn) loop` of
 * that, so that the runtime learns when the loop has ended. */
#define OMP2GPU_WATCHED_(call) omp2gpu_verify_called(call)) while (omp2gpu_verify_turn()
#define OMP2GPU_VERIFIED(call, is_collective, layout) \
    OMP2GPU_WATCHED_(OMP2GPU_DESCRIBED(call, is_collective, layout))
#undef OMP2GPU_LAUNCH_IF
#define OMP2GPU_LAUNCH_IF(test, ...) OMP2GPU_WATCHED_(OMP2GPU_ONLY_IF(test, __VA_ARGS__))

OMP2GPU_LINKAGE void omp2gpu_verify_calling(const char *layout, int is_collective);
OMP2GPU_LINKAGE int omp2gpu_verify_called(int launched);

/* True before the loop, and after it only if the loop is to run again. */
OMP2GPU_LINKAGE int omp2gpu_verify_turn(void);

#endif
