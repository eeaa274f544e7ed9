/* Handing a launch's memory over to the side that is to run the loop.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_HANDOVER_H
#define OMP2GPU_HANDOVER_H

#include "../tables/description.h"

/* For a resolved launch. After a failure, no byte has been lost or is wrongly taken as current. */
const char *omp2gpu_hand_to_device(omp2gpu_launch *launch);

void omp2gpu_hand_to_host(omp2gpu_launch *launch);

/* Queues the copies of what kernels wrote to memory whose use the host does not announce. */
void omp2gpu_queue_nonresident(omp2gpu_launch *launch);

/* Brings to the host what the kernels of a resolved launch may overwrite. */
void omp2gpu_keep_overwritten(omp2gpu_launch *launch);

/* Makes what that has kept the only valid copy, once the kernels have given up. */
void omp2gpu_drop_overwritten(omp2gpu_launch *launch);

#endif
