/* What is counted and learnt about each loop. It needs the lock.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_ACCOUNTS_H
#define OMP2GPU_ACCOUNTS_H

#include "copy_threads.h"

typedef struct {
    long launches, host_fallbacks;
    /* The kernels that a device layer has replayed, and has started before they were asked for. */
    long launches_in_graphs, launches_ahead;
    /* By direction. */
    long bytes[2], copies[2], rows[2];
} omp2gpu_counts;

extern omp2gpu_counts omp2gpu_totals;

/* The arrays that the host reads after a loop, by their index. See prefetch.c. */
typedef struct {
    unsigned arrays;
    int trust, trusted_runs;
} omp2gpu_prefetch_set;

/* The gains and copies of loops that share data. See choice.c. */
typedef struct {
    /* The runs on the device that followed a download. */
    int trips;
    bool has_download;
    double gain, copy_seconds[2];
    /* The CPU time that must pass before their trials resume. */
    double retreat;
} omp2gpu_audit;

typedef struct omp2gpu_loop_state {
    /* No other site has the same pointer as its `file`. */
    omp2gpu_site site;
    long device_runs, host_runs;
    /* Since the last run on the CPU. It stays 0 under verify, which needs exact ranges. */
    long device_runs_in_a_row;
    /* For fused loops, how often they were small. */
    double small_runs;
    /* The buffers that it has exchanged, and how often the copy had to be made after all. */
    long exchanges, vain_exchanges;
    double device_seconds;
    bool has_unknown_trips;
    /* The seconds that it has taken for each estimated operation, or 0; see estimate.c. */
    struct {
        double host, device;
        /* The operations of the run that was timed on the device. */
        double timed_work;
    } pace;
    /* What choice.c has learnt. */
    double credit;
    int trials_used, cheap_runs;
    long bytes_fetched;
    /* What other loops uploaded of the results of its last run on the CPU. */
    long bytes_sent;
    /* Leads to the loop that keeps the audit of its group, or is null in that one. */
    struct omp2gpu_loop_state *group;
    omp2gpu_audit audit;
    /* The last trial of timing.c in which it ran on the device. */
    int trial;
    omp2gpu_prefetch_set prefetch;
    /* What serial.c has learnt. */
    struct {
        bool was_on_device;
        long wasted_runs, tries;
    } serial;
    /* What reachable.c remembers, most recently used first. */
    OMP2GPU_LIST(struct omp2gpu_reachable *) walks;
} omp2gpu_loop_state;

typedef OMP2GPU_LIST(omp2gpu_loop_state *) omp2gpu_loop_list;
extern omp2gpu_loop_list omp2gpu_loops;

omp2gpu_loop_state *omp2gpu_state_of(omp2gpu_loop *loop);

/* Attributes bytes of a block, or of scratch if that is null, to the line that needed them. */
void omp2gpu_count_copy(omp2gpu_site site, omp2gpu_direction direction, const omp2gpu_block *block,
                        omp2gpu_span host);

/* Counts a loop that had to run on the CPU, and warns if the reason is new. */
void omp2gpu_count_fallback(omp2gpu_site site, const char *reason);

#endif
