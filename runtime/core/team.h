/* Launches from inside a team of threads.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_TEAM_H
#define OMP2GPU_TEAM_H

#include "support.h"

/* Why this thread cannot launch now, while others may be using the same memory; or null. */
const char *omp2gpu_team_problem(void);

#endif
