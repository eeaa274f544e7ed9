/* Runs the shares of a team's threads one after another, as a single launch. Their kernels wait in a
 * queue until the memory of all has been acquired, since either all shares run on the device or none.
 * SPDX-License-Identifier: 0BSD
 */
#include "../launch/scratch.h"
#include "team.h"

typedef struct {
    omp2gpu_kernel *kernel;
    omp2gpu_grid grid;
    size_t first_arg, arg_count;
    int thread;
} queued_run;

/* The launcher's variables are gone by the time of the run, so values are copied. */
typedef struct {
    omp2gpu_arg given;
    size_t copy;
} queued_arg;

static OMP2GPU_LIST(queued_run) runs;
static OMP2GPU_LIST(queued_arg) args;
static OMP2GPU_LIST(char) copies;
static int current_thread;

omp2gpu_share omp2gpu_static_share(long trips, long chunk, int thread, int threads) {
    trips = omp2gpu_max(trips, 0);
    if (chunk == OMP2GPU_RUNTIME_SCHEDULE) {
        chunk = omp2gpu_runtime_chunk(trips);
    }
    if (chunk < 1) {
        long least = trips / threads, longer = trips % threads;
        return (omp2gpu_share){thread * least + omp2gpu_min(thread, longer),
                               least + (thread < longer), 1, 1};
    }
    chunk = omp2gpu_min(chunk, omp2gpu_max(trips, 1));
    long period = chunk * threads, first = chunk * thread;
    long in_last_round = omp2gpu_min(omp2gpu_max(trips % period - first, 0), chunk);
    return (omp2gpu_share){first, trips / period * chunk + in_last_round, chunk, period};
}

void omp2gpu_next_share(omp2gpu_launch *launch, int thread) {
    const omp2gpu_meeting *meeting = omp2gpu_led_meeting;
    current_thread = thread;
    launch->resolved = false;
    if (thread == 0) {
        runs.count = args.count = copies.count = 0;
    }
    for (size_t at = 0; meeting && thread > 0 && at < meeting->members.at[0].count; at++) {
        const omp2gpu_input *own = &meeting->members.at[thread].inputs[at];
        memcpy(meeting->members.at[0].inputs[at].value, own->value, own->bytes);
    }
}

void omp2gpu_queue_run(omp2gpu_kernel *kernel, omp2gpu_grid grid, const omp2gpu_arg *given,
                       size_t count) {
    OMP2GPU_PUSH(runs, (queued_run){kernel, grid, args.count, count, current_thread});
    for (const omp2gpu_arg *arg = given; count > 0 && arg < given + count; arg++) {
        OMP2GPU_PUSH(args, (queued_arg){*arg, copies.count});
        if (arg->bytes > 0) {
            OMP2GPU_RESERVE(copies, copies.count + arg->bytes + 16);
            memcpy(copies.at + copies.count, arg->value, arg->bytes);
            copies.count += (size_t)omp2gpu_round_up((long)arg->bytes, 16);
        }
    }
}

/* The result that an earlier share has left for this variable, such as a team's sum so far. */
static omp2gpu_array *earlier_result(omp2gpu_launch *launch, const queued_run *run,
                                     const void *variable) {
    omp2gpu_array *result = omp2gpu_result_for(launch, variable);
    for (const queued_run *earlier = runs.at; result && earlier->thread < run->thread; earlier++) {
        for (size_t at = 0; at < earlier->arg_count; at++) {
            if (args.at[earlier->first_arg + at].given.value == result) {
                return result;
            }
        }
    }
    return NULL;
}

static void start(omp2gpu_launch *launch, const queued_run *run) {
    omp2gpu_arg passed[run->arg_count + 1];
    for (size_t at = 0; at < run->arg_count; at++) {
        const queued_arg *arg = &args.at[run->first_arg + at];
        passed[at] = arg->given;
        if (arg->given.bytes > 0) {
            char *copy = copies.at + arg->copy;
            omp2gpu_array *result = earlier_result(launch, run, arg->given.value);
            if (result && !launch->declined) {
                omp2gpu_fetch(result, 0, (long)arg->given.bytes, copy);
            }
            passed[at].value = copy;
        }
    }
    omp2gpu_run(launch, run->kernel, run->grid, passed, run->arg_count);
}

int omp2gpu_run_shares(omp2gpu_launch *launch) {
    if (runs.count == 0) {
        return omp2gpu_skip(launch);
    }
    if (!omp2gpu_acquire(launch)) {
        return 0;
    }
    OMP2GPU_EACH(run, runs) {
        start(launch, run);
    }
    return omp2gpu_end(launch);
}
