/* Loops without a pragma, which use the device only to save copies.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_SERIAL_H
#define OMP2GPU_SERIAL_H

#include "../tables/description.h"

/* Whether this run of a resolved launch is to use the device. */
bool omp2gpu_serial_follows_data(omp2gpu_launch *launch);

/* omp2gpu_hand_to_host, but it fetches nothing that the loop overwrites. */
void omp2gpu_serial_hand_to_host(omp2gpu_launch *launch);

#endif
