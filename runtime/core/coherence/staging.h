/* All copies pass through a ring of pinned chunks, so that the host fills or empties one chunk
 * while the device works on another, and small uploads need no wait.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_STAGING_H
#define OMP2GPU_STAGING_H

#include "../base/device.h"
#include "copy_threads.h"

/* The most that one rectangle may hold. */
#define OMP2GPU_CHUNK_BYTES (8 * OMP2GPU_MIB)

const char *omp2gpu_staging_open(void);

/* A copy takes three steps: reserve pinned bytes, say which host bytes belong where in them, and
 * submit it. A download has arrived only after omp2gpu_staging_drain. */
const char *omp2gpu_staging_reserve(long bytes, char **staged);
void omp2gpu_staging_add(omp2gpu_direction direction, omp2gpu_move move);
const char *omp2gpu_staging_submit(omp2gpu_direction direction, omp2gpu_rectangle rectangle,
                                   char *staged);

/* Waits for all work on the device, and delivers the downloads. */
const char *omp2gpu_staging_drain(void);

/* Whether work has been submitted since the last drain. It may be read without the lock. */
extern atomic_bool omp2gpu_device_is_busy;

#endif
