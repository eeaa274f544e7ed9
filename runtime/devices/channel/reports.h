/* The host's side of the kernels' reports; see channel.h.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_REPORTS_H
#define OMP2GPU_REPORTS_H

#include "../../core/base/device.h"
#include "channel.h"

/* Gives `facts` a channel to the mailbox that it already has, which kernels see at `address`. */
const char *omp2gpu_reports_open(omp2gpu_device_facts *facts, uint64_t address);

/* Whether a kernel with these arguments reports. */
bool omp2gpu_will_report(const omp2gpu_device_arg *args, size_t count);

/* Called for all work, in its order. */
void omp2gpu_reports_note(bool reports);

/* Whether the latest work is a kernel that reports, and the number of that report. */
bool omp2gpu_report_is_last(void);
unsigned omp2gpu_last_report(void);
bool omp2gpu_has_reported(void);

/* Watches a word of the mailbox until it has the bits of `wanted` under `mask`. It gives up once
 * the driver's way to wait would cost little more. */
bool omp2gpu_watch(const unsigned *word, unsigned mask, unsigned wanted);

/* Whether all work is known to be done, without the driver. If not, ask that and then call
 * omp2gpu_reports_settle. */
bool omp2gpu_await_report(void);
void omp2gpu_reports_settle(void);

#endif
