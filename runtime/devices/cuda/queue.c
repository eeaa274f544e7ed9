/* The device idles for two reasons. Brief kernels end sooner than the host can launch the next, so
 * they are collected into batches, which graphs.c replays. And after a wait, a launch takes longer to
 * arrive than an answer does, so the one that forecast.c expects is made before the wait.
 *
 * A batch ends at a wait, a large copy or a long kernel. Otherwise it ends where the launches
 * themselves say, so that a time loop of any period soon gives the same batches again.
 *
 * SPDX-License-Identifier: 0BSD
 */
#include "queue.h"

#include <limits.h>

#include "../../core/base/settings.h"
#include "../../core/coherence/accounts.h"
#include "../channel/reports.h"
#include "forecast.h"
#include "gate.h"
#include "graphs.h"

enum {
    /* An idle device waits for a batch to fill, so after a wait their length grows by steps. */
    FIRST_BATCH = 6,
    BATCH_GROWTH = 3,
    LONGEST_BATCH = 48,
    SHORTEST_GRAPH = 3,
    MOST_DIRECT_LAUNCHES = 8,
    MANY_ABSENCES = 3
};

/* A kernel of so many operations surely takes as long as a launch, which is up to 7 microseconds. */
static const double work_to_hide_launch = 1e8;
/* One with more leaves the host time for several. */
static const double brief_work = 4e8;
/* The program has other things to do if its next launch takes this long. A kernel waits somewhat
 * longer for an answer. */
static const double absence_seconds = 30e-6;

static omp2gpu_call batch[3 * LONGEST_BATCH + 1];
static size_t held, wanted_length = FIRST_BATCH;
static const omp2gpu_cuda_kernel *least_kernel;

/* So many launches are hidden by the work that the device has. */
static int direct_launches;

static omp2gpu_cuda_kernel *last_kernel;
static double last_time;
static long launch_count;

/* A profile must find each kernel within its loop. */
static bool may_reorder(void) {
    const omp2gpu_environment *settings = omp2gpu_settings();
    return settings->pipelines && !settings->measures && !settings->marks_ranges;
}

static void hold(const omp2gpu_call *call) {
    least_kernel = held && least_kernel < call->kernel ? least_kernel : call->kernel;
    omp2gpu_call_copy(&batch[held++], call);
}

static void flush(void) {
    omp2gpu_gate_confirm();
    if (held >= SHORTEST_GRAPH && omp2gpu_graph_replay(batch, held)) {
        omp2gpu_totals.launches_in_graphs += (long)held;
    } else {
        for (size_t index = 0; index < held; index++) {
            omp2gpu_must(omp2gpu_call_start(&batch[index]));
        }
    }
    held = 0;
}

/* Such as one that runs in every hundredth step. It would lie at ever new places in a batch. */
static bool interrupts_period(const omp2gpu_call *next) {
    return held > 0 && launch_count - next->kernel->last_launch > LONGEST_BATCH &&
           batch[held - 1].kernel->period <= LONGEST_BATCH / 4;
}

/* Best where the period begins again, and else at a kernel that all batches will agree on. */
static bool ends_batch(const omp2gpu_call *next) {
    return interrupts_period(next) ||
           (held >= wanted_length && next->place == batch[0].place) ||
           (held >= wanted_length * 3 / 2 && next->kernel <= least_kernel) ||
           held >= 3 * wanted_length;
}

static bool note_absence(void) {
    double time = omp2gpu_seconds();
    bool was_absent = time - last_time > absence_seconds;
    last_time = time;
    if (last_kernel) {
        int absences = last_kernel->absences + (was_absent ? 1 : -1);
        last_kernel->absences = (int)omp2gpu_max(omp2gpu_min(absences, 2 * MANY_ABSENCES), 0);
    }
    last_kernel = NULL;
    return was_absent;
}

static const char *submit(const omp2gpu_call *call, bool is_brief) {
    if (!is_brief || direct_launches > 0 || !omp2gpu_call_is_accepted(call)) {
        flush();
        return omp2gpu_call_start(call);
    }
    if (ends_batch(call)) {
        flush();
        wanted_length = (size_t)omp2gpu_min(BATCH_GROWTH * (long)wanted_length, LONGEST_BATCH);
    }
    hold(call);
    if (call->kernel->absences >= MANY_ABSENCES) {
        flush();
    }
    return NULL;
}

static void count_backlog(double work) {
    double hidden = work < brief_work ? 0 : work / work_to_hide_launch;
    long more = hidden < MOST_DIRECT_LAUNCHES ? (long)hidden : MOST_DIRECT_LAUNCHES;
    direct_launches = (int)omp2gpu_max(direct_launches - 1, more);
}

const char *omp2gpu_queue_launch(const omp2gpu_call *call, double work) {
    uint64_t late[OMP2GPU_LATE_VALUES] = {0};
    if (omp2gpu_forecast_observe(call, !note_absence(), late) && omp2gpu_gate_is_reserved()) {
        omp2gpu_gate_open(call, late);
    } else {
        omp2gpu_gate_close();
        OMP2GPU_TRY(submit(call, work < brief_work && may_reorder()));
    }
    omp2gpu_reports_note(call->reports);
    count_backlog(work);
    last_kernel = call->kernel;
    last_kernel->period = last_kernel->last_launch ? launch_count - last_kernel->last_launch + 1 : LONG_MAX;
    last_kernel->last_launch = ++launch_count;
    /* Only the driver takes long enough to look like an absence. */
    last_time = held > 1 ? last_time : omp2gpu_seconds();
    return NULL;
}

void omp2gpu_queue_drain(void) {
    (void)note_absence();
    (void)omp2gpu_forecast_observe(NULL, false, NULL);
    omp2gpu_gate_close();
    flush();
    omp2gpu_reports_note(false);
}

void omp2gpu_queue_flush(void) {
    omp2gpu_queue_drain();
    direct_launches = 1;
    wanted_length = FIRST_BATCH;
}

static void launch_ahead(void) {
    const omp2gpu_call *next = omp2gpu_forecast();
    if (next && omp2gpu_call_is_accepted(next) && omp2gpu_gate_reserve()) {
        hold(next);
        batch[held - 1].words.at[0] = (uint64_t)omp2gpu_facts.block_counter;
    }
}

static bool await_report(void) {
    (void)note_absence();
    if (OMP2GPU_IS_CUDA && may_reorder() && !omp2gpu_gate_is_reserved()) {
        launch_ahead();
    }
    flush();
    return omp2gpu_await_report();
}

const char *omp2gpu_queue_finish(void) {
    if (!omp2gpu_report_is_last() || !await_report()) {
        omp2gpu_queue_drain();
        OMP2GPU_TRY(OMP2GPU_ON_DEVICE(cudaStreamSynchronize, omp2gpu_stream));
        omp2gpu_reports_settle();
    }
    direct_launches = 1;
    wanted_length = FIRST_BATCH;
    last_time = omp2gpu_seconds();
    return NULL;
}
