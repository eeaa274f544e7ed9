/* Shows host code that reads a kernel's results without fetching them.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_POISON_H
#define OMP2GPU_POISON_H

#include "findings.h"

/* `device` holds what the kernels have written of the piece. */
void omp2gpu_poison(const omp2gpu_tally *tally, const omp2gpu_piece *piece);

#endif
