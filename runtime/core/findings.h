/* What `omp2gpu verify` asks for through the environment, and the lines of JSON that it gets.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_FINDINGS_H
#define OMP2GPU_FINDINGS_H

#include "values.h"

typedef struct {
    /* Null unless something is asked for. All ranks append to it. */
    const char *file;
    double tolerance;
    bool every_run;
    /* If not 0, no kernels are compared, and stale numbers are poisoned with this sign. */
    int poison;
    /* Their names, each followed by a tab. It is empty for all. */
    const char *poisoned_arrays;
} omp2gpu_request;

const omp2gpu_request *omp2gpu_verify_request(void);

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
