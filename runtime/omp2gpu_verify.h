/* Lets `omp2gpu verify` compare kernels with their loops. Only builds that define OMP2GPU_VERIFY
 * include it; see core/verify.c.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_VERIFY_H
#define OMP2GPU_VERIFY_H

#include "omp2gpu.h"

/* Stands for the call in `if (!call) loop`. Its parentheses make `if (!call) while (turn) loop` of
 * that, so that the runtime learns when the loop has ended. core/values.h describes `layout`. */
#define OMP2GPU_VERIFIED(call, is_collective, layout)               \
    omp2gpu_verify_called((omp2gpu_verify_calling(layout), call))) \
        while (omp2gpu_verify_turn(is_collective)

OMP2GPU_LINKAGE void omp2gpu_verify_calling(const char *layout);
OMP2GPU_LINKAGE int omp2gpu_verify_called(int launched);

/* True before the loop, and false after it. */
OMP2GPU_LINKAGE int omp2gpu_verify_turn(int is_collective);

#endif
