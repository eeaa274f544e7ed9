/* Copies are queued and then flushed together, so that many small ones travel as few.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_COPY_H
#define OMP2GPU_COPY_H

#include "accounts.h"

void omp2gpu_queue_copy(omp2gpu_direction direction, omp2gpu_block *block, omp2gpu_view bytes);
void omp2gpu_queue_scratch(void *buffer, long offset, omp2gpu_span host);

/* It does not wait. After a failure the queued bytes are stale on the device again. */
const char *omp2gpu_flush_to_device(omp2gpu_site site);

/* It waits if anything is queued. A failure loses data, and is fatal. */
void omp2gpu_flush_to_host(omp2gpu_site site);

/* Waits for all that has been submitted. */
void omp2gpu_await_kernels(omp2gpu_site site);

/* Told of each flush, with one of its blocks and the totals from before it. */
typedef void omp2gpu_copy_observer(omp2gpu_site site, omp2gpu_direction direction,
                                   omp2gpu_block *block, const omp2gpu_counts *before);
void omp2gpu_observe_copies(omp2gpu_copy_observer *observer);

#endif
