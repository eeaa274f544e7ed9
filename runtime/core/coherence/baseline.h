/* A thread that makes no claim may write to one part of an array while a loop writes to another, and a loop's
 * ranges may hold more than it writes. So such an array keeps a baseline, a copy of what the device
 * was given, and only the bits that differ from it go back.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_BASELINE_H
#define OMP2GPU_BASELINE_H

#include "block.h"

/* Whether a thread has been started that is neither OpenMP's nor the runtime's. Only the driver's
 * shield can tell, so without it this is null. */
extern atomic_bool omp2gpu_has_foreign_threads __attribute__((weak));

/* Gives a placed block a baseline, unless it has one. */
void omp2gpu_baseline_begin(omp2gpu_block *block, omp2gpu_site site);

/* The device gets, or is taken to have, `values` for these bytes of the host. */
void omp2gpu_baseline_set(const omp2gpu_block *block, omp2gpu_span host, const char *values);

/* Applies to `host` what the device, which has `values` there, has changed. */
void omp2gpu_baseline_merge(const omp2gpu_block *block, omp2gpu_span host, const char *values);

#endif
