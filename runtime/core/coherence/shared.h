/* Bytes that others may read or write at any moment, such as those of an MPI window.
 *
 * Their allocation is current on the host between launches. A launch's ranges may hold more than it
 * writes, so only the bytes that its kernels have changed go back.
 *
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_SHARED_H
#define OMP2GPU_SHARED_H

#include "block.h"

/* It lasts until the allocation ends. This takes the lock itself. */
void omp2gpu_share_bytes(omp2gpu_span bytes, const char *cause);

/* All that a launch may write of such a block must be uploaded, to tell what has changed. */
bool omp2gpu_is_shared(const omp2gpu_block *block);

/* For a launch whose writes have just been marked: notes what the device holds before it runs. */
void omp2gpu_shared_note(omp2gpu_site site);

/* Brings back what has changed since. */
void omp2gpu_shared_merge(omp2gpu_site site);

#endif
