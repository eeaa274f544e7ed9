/* The host's accesses. Most of the calls are public, and stand in omp2gpu.h.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_HOST_H
#define OMP2GPU_HOST_H

#include "../memory/registry.h"

/* Makes all of an allocation current on the host, and removes it from the registry. */
void omp2gpu_retire(const omp2gpu_allocation *allocation, const char *cause);

/* The thread has lost as much time as a copy of `bytes` takes, because the device holds data. Once
 * such losses since the last launch exceed the cost of moving all data, it returns, which ends them. */
void omp2gpu_host_spent(long bytes, int access, omp2gpu_site site);

#endif
