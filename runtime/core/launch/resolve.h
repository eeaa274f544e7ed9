/* From a launch's description to the blocks and bytes that it means.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_RESOLVE_H
#define OMP2GPU_RESOLVE_H

#include "../tables/locate.h"

/* Works out the launch's needs and reachable blocks, unless that has been done. */
const char *omp2gpu_resolve(omp2gpu_launch *launch);

/* Discards them, with the temporary blocks. */
void omp2gpu_unresolve(omp2gpu_launch *launch);

/* Fails if kernels would see or change device addresses as data. All blocks must be placed. */
const char *omp2gpu_raw_problem(omp2gpu_launch *launch);

#endif
