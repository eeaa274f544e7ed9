/* What is written at exit.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_REPORT_H
#define OMP2GPU_REPORT_H

#include "../base/support.h"

/* What OMP2GPU_STATS and OMP2GPU_PROFILE ask for. */
void omp2gpu_write_reports(void);

#endif
