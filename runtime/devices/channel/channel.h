/* The memory through which a running kernel and the host talk. Both sides compile this file.
 *
 * A kernel that has results for the host *reports* as soon as they are stored. The host watches for
 * that, which is faster than asking the driver whether the kernel has ended.
 *
 * The next kernel may be launched before the program has asked for it, behind a *gate*. The
 * reporting kernel then waits a moment for the host's *answer*, which opens the gate and brings the
 * arguments that come *late*. Behind a closed gate a kernel does nothing. The *verdict* tells the
 * host whether its answer was in time.
 *
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_CHANNEL_H
#define OMP2GPU_CHANNEL_H

enum { OMP2GPU_LATE_VALUES = 4, OMP2GPU_ANSWER_WORDS = 2 * OMP2GPU_LATE_VALUES };

/* The state of an answer, or of the gate in a verdict. A tag joins one to a report's number. */
enum { OMP2GPU_CLOSED, OMP2GPU_PENDING, OMP2GPU_OPEN };
#define OMP2GPU_TAG(report, state) ((unsigned)(report) << 2 | (state))

/* In the host's memory. What the two sides write lies in different cache lines. */
typedef struct {
    char results[512];
    /* The kernel behind a gate may give its own verdict before the host has seen the last. */
    unsigned reports, verdicts[2];
    char padding[116];
    /* Each holds a tag above half of a late value, so that no order among them is needed. */
    unsigned long answer[OMP2GPU_ANSWER_WORDS];
} omp2gpu_mailbox;

/* In the device's memory. Reductions are given it as their counter of blocks. */
typedef struct {
    int finished_blocks;
    unsigned reports;
    /* The address at which kernels see it, or 0. */
    unsigned long mailbox;
    unsigned long late[OMP2GPU_LATE_VALUES];
    int is_open;
} omp2gpu_channel;

#endif
