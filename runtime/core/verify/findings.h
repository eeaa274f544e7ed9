/* The lines of JSON that `omp2gpu verify` gets.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_FINDINGS_H
#define OMP2GPU_FINDINGS_H

#include "../base/settings.h"
#include "values.h"

/* One loop's runs on the device. */
typedef struct {
    omp2gpu_site site;
    long runs, compared;
    /* The bytes that comparing it has cost, and the worst that this has found. */
    long cost;
    omp2gpu_likeness worst;
} omp2gpu_tally;

void omp2gpu_write_tally(const omp2gpu_tally *tally);

void omp2gpu_write_poisoned(const omp2gpu_tally *tally, const omp2gpu_field *field);

/* `event` is "input" or "output". */
void omp2gpu_write_difference(const char *event, const omp2gpu_tally *tally,
                              omp2gpu_difference difference);

#endif
