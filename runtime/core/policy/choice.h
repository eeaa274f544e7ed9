/* The choice that OMP2GPU_OFFLOAD=auto makes between the device and the CPU.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_CHOICE_H
#define OMP2GPU_CHOICE_H

#include "../tables/description.h"

/* Whether a resolved launch should go to the device. It learns from each answer. */
bool omp2gpu_device_pays(omp2gpu_launch *launch);

/* Charges the copies since `before` to the loops that use `block`. */
void omp2gpu_note_copies(omp2gpu_site site, omp2gpu_direction direction, omp2gpu_block *block,
                         const omp2gpu_counts *before);

#endif
