/* What `omp2gpu verify` asks for through the environment, and the lines of JSON that it gets.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_FINDINGS_H
#define OMP2GPU_FINDINGS_H

#include "values.h"

typedef struct {
    /* Null unless kernels are to be compared. All ranks append to it. */
    const char *file;
    double tolerance;
    bool every_run;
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

/* `event` is "input" or "output". */
void omp2gpu_write_difference(const char *event, const omp2gpu_tally *tally,
                              omp2gpu_difference difference);

#endif
