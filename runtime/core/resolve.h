/* From a launch's description to the blocks and bytes that it means.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_RESOLVE_H
#define OMP2GPU_RESOLVE_H

#include "launch.h"

/* Works out the launch's needs and closure, unless that has been done. */
const char *omp2gpu_resolve(omp2gpu_launch *launch);

/* Discards them, with the temporary blocks. */
void omp2gpu_unresolve(omp2gpu_launch *launch);

/* Finds the allocation that a pointer of `array` is used to reach. */
bool omp2gpu_locate(const omp2gpu_array *array, long pointer, omp2gpu_allocation *found);

/* The part of an allocation that a pointer may reach, unless it surely goes beyond. */
const char *omp2gpu_window_of(const omp2gpu_array *array, long pointer, omp2gpu_span allocation,
                              omp2gpu_span *window);

/* Fails if kernels would see or change device addresses as data. All blocks must be placed. */
const char *omp2gpu_raw_problem(omp2gpu_launch *launch);

/* Appends what one use through `pointer` needs. */
void omp2gpu_append_needs(const omp2gpu_use *use, long pointer, omp2gpu_block *block,
                          omp2gpu_span window, omp2gpu_needs *needs);

#endif
