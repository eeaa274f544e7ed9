/* No estimate foresees that one iteration holds most of the work, and a kernel cannot be stopped.
 * So the program stops waiting for it instead: the CPU runs the loop on the host's data, and all
 * that the device holds is dropped. The kernel runs on, and when it ends its time is known.
 * SPDX-License-Identifier: 0BSD
 */
#include "deadline.h"

#include <errno.h>
#include <time.h>

#include "../base/settings.h"
#include "../coherence/copy.h"
#include "../coherence/profile.h"
#include "../coherence/slab.h"
#include "../coherence/staging.h"
#include "estimate.h"
#include "timing.h"

/* No fence is in use once the staging ring has been drained. */
enum { FENCE = 0, MANY_THREADS = 16384 };

/* How much slower than the CPU a kernel may be: with many threads of equal work, and otherwise. */
static const double even_slowdown = 4, uneven_slowdown = 50;
static const double harmless_seconds = 0.1, shortest_deadline = 0.04, share_of_cpu_time = 0.05;
/* Fetching is an insurance, which may cost only so much in all. */
static const double free_seconds = 0.03, share_of_run = 0.02, copy_rate = 10e9;
static const double longest_spin = 1e-3;

static double spent_seconds, started;

/* The run whose kernels are awaited, or have missed their deadline. */
static struct {
    omp2gpu_loop_state *loop;
    double work;
    bool is_late;
} timed;

static bool is_doubtful(const omp2gpu_launch *launch) {
    bool has_many = launch->threads >= MANY_THREADS, is_known = !launch->loop->has_unknown_trips;
    double measured = omp2gpu_measured_cpu_seconds(launch);
    if (measured > 0) {
        return measured * (has_many && is_known ? even_slowdown : uneven_slowdown) > harmless_seconds;
    }
    /* Giving up would as likely forfeit a large gain as avoid a loss. */
    return !has_many &&
           (!is_known || omp2gpu_cpu_seconds(launch->work) * uneven_slowdown > harmless_seconds);
}

static double seconds_to_fetch_all(void) {
    long bytes = 0;
    omp2gpu_span rest = OMP2GPU_EVERYWHERE;
    for (omp2gpu_block *block; (block = omp2gpu_block_first(rest));) {
        bytes += omp2gpu_spans_bytes_in(&block->host_stale, block->node.span);
        rest.low = block->node.span.high;
    }
    return (double)bytes / copy_rate;
}

void omp2gpu_deadline_set(omp2gpu_launch *launch) {
    if (!omp2gpu_device_has_passed || !omp2gpu_facts.is_gpu || launch->verified ||
        omp2gpu_is_timed_on_device(launch) || !is_doubtful(launch)) {
        return;
    }
    double allowance = share_of_run * omp2gpu_timing_elapsed(), start = omp2gpu_seconds();
    if (spent_seconds + seconds_to_fetch_all() > free_seconds + allowance) {
        /* Even the count costs time, so it is not repeated for each run. */
        launch->loop->pace.timed_work = launch->work;
        return;
    }
    omp2gpu_slabs_host_access(OMP2GPU_READ, launch->loop->site);
    spent_seconds += omp2gpu_seconds() - start;
    double cpu = omp2gpu_measured_cpu_seconds(launch);
    cpu = cpu > 0 ? cpu : omp2gpu_cpu_seconds(launch->work);
    launch->deadline = shortest_deadline + share_of_cpu_time * cpu + allowance;
}

void omp2gpu_deadline_begin(omp2gpu_launch *launch) {
    if (launch->deadline > 0) {
        omp2gpu_await_kernels(launch->loop->site);
        started = omp2gpu_seconds();
    }
}

static void note_pace(double seconds) {
    timed.loop->pace.device = seconds / timed.work;
    timed.loop->pace.timed_work = timed.work;
}

static bool ends_within(double seconds) {
    int error = errno;
    bool has_ended;
    while (!(has_ended = omp2gpu_device_has_passed(FENCE)) && omp2gpu_seconds() - started < seconds) {
        if (omp2gpu_seconds() - started > longest_spin) {
            nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
        }
    }
    errno = error;
    return has_ended;
}

void omp2gpu_deadline_await(omp2gpu_launch *launch) {
    if (launch->deadline == 0 || launch->declined || omp2gpu_device_set_fence(FENCE)) {
        return;
    }
    timed = (__typeof__(timed)){launch->loop, launch->work, !ends_within(launch->deadline)};
    note_pace(omp2gpu_seconds() - started);
    if (timed.is_late) {
        omp2gpu_decline(launch, NULL);
        launch->is_late = omp2gpu_pool_keeps_all = true;
        omp2gpu_device_is_busy = false;
    }
}

/* Its time is the last at which it was seen running, so a loop is never blamed for more. */
bool omp2gpu_device_is_blocked(void) {
    if (timed.is_late && omp2gpu_device_has_passed(FENCE)) {
        timed.is_late = omp2gpu_pool_keeps_all = false;
    } else if (timed.is_late) {
        note_pace(omp2gpu_seconds() - started);
    }
    return timed.is_late;
}
