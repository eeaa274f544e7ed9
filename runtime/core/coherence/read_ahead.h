/* Read-ahead for hosts that walk through device data in small steps.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_READ_AHEAD_H
#define OMP2GPU_READ_AHEAD_H

#include "block.h"

/* Notes an access that needs something done. If there have been many since the last launch, it
 * also queues the same for the bytes around it. */
void omp2gpu_read_ahead(omp2gpu_block *block, int access, const omp2gpu_shape *shape,
                        omp2gpu_site site);

#endif
