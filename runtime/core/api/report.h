/* What is written at exit.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_REPORT_H
#define OMP2GPU_REPORT_H

#include "../base/support.h"

/* What OMP2GPU_STATS, OMP2GPU_PROFILE and OMP2GPU_TRACE ask for. */
void omp2gpu_write_reports(void);

#endif
