/* The results that the host does not have yet.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_PENDING_H
#define OMP2GPU_PENDING_H

#include "../tables/description.h"

/* Each launch begins with this. */
void omp2gpu_pending_begin(omp2gpu_launch *launch);

/* For a launch that has run, once the host has its own results. */
void omp2gpu_pending_end(omp2gpu_launch *launch);

bool omp2gpu_has_pending(void);

/* Gives the host all of them, since the program's own code is about to run. */
void omp2gpu_pending_collect(omp2gpu_site site);

/* A counter of blocks after which a kernel does not report, or null if the host is to wait for it. */
void *omp2gpu_quiet_counter(const omp2gpu_launch *launch);

/* Whether this thread is known to have gone past the test that ended its time loop. */
bool omp2gpu_has_overrun(void);

/* Whether the launch in progress lies beyond that test. It waits if that is not known yet. */
bool omp2gpu_is_cancelled(omp2gpu_site site);
/* Whether it does, and describes memory that may not exist, such as the row after the last. */
bool omp2gpu_overruns_memory(omp2gpu_launch *launch);

/* Whether the device has a test whose outcome the host has not seen. This does not wait. */
bool omp2gpu_may_be_cancelled(void);

#endif
