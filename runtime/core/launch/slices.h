/* Long sums that a kernel of their own first sums in slices.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_SLICES_H
#define OMP2GPU_SLICES_H

#include "../base/support.h"

/* Prepares the `slicer` of the kernel that the launch has chosen. */
void omp2gpu_slices_plan(omp2gpu_launch *launch, omp2gpu_config config);

/* Returns that slicer once, with its grid, and adds the arguments that both kernels take. Otherwise null. */
omp2gpu_kernel *omp2gpu_slices_take(const omp2gpu_launch *launch, omp2gpu_grid *grid, const omp2gpu_arg **args,
                                    size_t *count);

#endif
