/* Keeps the device usable, and idle, while the program exits.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_EXIT_H
#define OMP2GPU_EXIT_H

#include "../base/support.h"

/* An exit handler that waits for the driver. */
void omp2gpu_settle(void *unused);

/* Called once the driver has registered its exit handlers, so that the program's run before. */
void omp2gpu_precede_driver_at_exit(void);

#endif
