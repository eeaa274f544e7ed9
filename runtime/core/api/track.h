/* How allocations enter and leave the registry.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_TRACK_H
#define OMP2GPU_TRACK_H

#include "../coherence/host.h"

/* These ignore null, and what the runtime and its drivers allocate. The first returns `memory`. */
void *omp2gpu_note_allocated(void *memory, size_t bytes);
void omp2gpu_note_freed(void *memory);

#endif
