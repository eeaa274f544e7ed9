/* Tells by experiment whether rounding explains a difference between a kernel and its loop. All of
 * this needs the lock.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_RERUNS_H
#define OMP2GPU_RERUNS_H

#include "../tables/description.h"
#include "values.h"

/* Keeps what the loop is about to change on the CPU. */
void omp2gpu_reruns_prepare(omp2gpu_launch *launch);

typedef struct {
    bool is_wanted;
    /* As for omp2gpu_fp_round. */
    int rounding;
} omp2gpu_rerun;

/* Called after each run of the loop. It drops the suspects that are explained, and sets memory up
 * for another run, or else leaves it as it was after the first. */
omp2gpu_rerun omp2gpu_reruns_next(const omp2gpu_pieces *pieces, omp2gpu_suspects *suspects,
                                  bool is_collective);

/* It may be asked without the lock. */
bool omp2gpu_is_rerunning(void);

#endif
