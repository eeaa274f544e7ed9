/* Launches that only copy arrays, and the launches that follow them; see ../coherence/exchange.h.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_COPIES_H
#define OMP2GPU_COPIES_H

#include "../tables/description.h"

/* Whether a fused launch should leave its copies to their own launchers, which can exchange buffers. */
bool omp2gpu_copies_are_better_alone(omp2gpu_launch *launch);

/* For a launch that has just been acquired. Returns true if it needs no kernel, and else makes the
 * deferred copies that its kernels depend on. */
bool omp2gpu_copies_exchange(omp2gpu_launch *launch);

#endif
