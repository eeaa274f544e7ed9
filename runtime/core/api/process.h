/* Fork and exit.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_PROCESS_H
#define OMP2GPU_PROCESS_H

#include "../base/support.h"

/* Installs the handlers for fork and exit, once. */
void omp2gpu_watch_process(void);

/* Whether this thread holds the registry for a fork. Other fork handlers run meanwhile. */
bool omp2gpu_is_forking(void);

#endif
