/* From a pointer and its uses to an allocation and its bytes.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_LOCATE_H
#define OMP2GPU_LOCATE_H

#include "description.h"

static inline omp2gpu_span omp2gpu_from_pointer(omp2gpu_span span, long pointer) {
    return (omp2gpu_span){pointer + span.low, pointer + span.high};
}

static inline bool omp2gpu_is_plausible(long pointer) {
    return -OMP2GPU_FAR < pointer && pointer < OMP2GPU_FAR;
}

/* Finds the allocation that a pointer of `array` is used to reach. */
bool omp2gpu_locate(const omp2gpu_array *array, long pointer, omp2gpu_allocation *found);

/* The part of an allocation that a pointer may reach, unless it surely goes beyond. */
const char *omp2gpu_window_of(const omp2gpu_array *array, long pointer, omp2gpu_span allocation,
                              omp2gpu_span *window);

/* Appends what one use through `pointer` needs. */
void omp2gpu_append_needs(const omp2gpu_use *use, long pointer, omp2gpu_block *block,
                          omp2gpu_span window, omp2gpu_needs *needs);

#endif
