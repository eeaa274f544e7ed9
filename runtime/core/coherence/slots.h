/* The pointers in a block that hold device addresses on the device. The host keeps its own.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_SLOTS_H
#define OMP2GPU_SLOTS_H

#include "block.h"

#define OMP2GPU_SLOT_BYTES ((long)sizeof(uint64_t))

bool omp2gpu_slots_touch(const omp2gpu_block *block, omp2gpu_span span);

/* Records slots, given in ascending order, and makes the changed ones stale on the device. */
void omp2gpu_slots_record(omp2gpu_block *block, const omp2gpu_slot_run *runs, size_t count);

/* Forgets the slots within `span` that are stale on the device, as the host may change them. */
void omp2gpu_slots_forget_stale(omp2gpu_block *block, omp2gpu_span span);

/* These edit `staged`, a copy of `span` that is on its way to the device or to the host. */
void omp2gpu_slots_translate(const omp2gpu_block *block, omp2gpu_span span, char *staged);
void omp2gpu_slots_restore(const omp2gpu_block *block, omp2gpu_span span, char *staged);

#endif
