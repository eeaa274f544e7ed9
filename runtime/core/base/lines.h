/* Leads from the lines of converted files back to those of the originals. It needs the lock.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_BASE_LINES_H
#define OMP2GPU_BASE_LINES_H

#include "support.h"

/* `table` has a row for each file: its path, a tab, and pairs such as `15:12 `. It may be null. */
void omp2gpu_add_lines(const char *table);

/* For a call in a converted file. One that the table does not hold keeps its line. */
omp2gpu_site omp2gpu_original_of_call(omp2gpu_site site);

#endif
