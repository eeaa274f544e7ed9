/* The course of a launch, from omp2gpu_begin to omp2gpu_end.
 * SPDX-License-Identifier: 0BSD
 */
#include "../tables/description.h"

#include "../base/fp_state.h"
#include "../base/settings.h"
#include "../coherence/copy.h"
#include "../coherence/prefetch.h"
#include "../coherence/profile.h"
#include "../coherence/staging.h"
#include "../launch/conflicts.h"
#include "../launch/copies.h"
#include "../launch/handover.h"
#include "../launch/pending.h"
#include "../launch/resolve.h"
#include "../launch/scratch.h"
#include "../launch/slices.h"
#include "../launch/startup.h"
#include "../launch/tuning.h"
#include "../launch/uniformity.h"
#include "../policy/choice.h"
#include "../policy/deadline.h"
#include "../policy/estimate.h"
#include "../policy/serial.h"
#include "../policy/timing.h"
#include "../verify/reruns.h"
#include "../verify/verify.h"
#include "log.h"
#include "process.h"
#include "team.h"

static bool is_auto(void) { return omp2gpu_settings()->offload == OMP2GPU_OFFLOAD_AUTO; }

static void decline_if(omp2gpu_launch *launch, const char *problem) {
    if (problem) {
        omp2gpu_decline(launch, problem);
    }
}

omp2gpu_launch *omp2gpu_begin(omp2gpu_loop *loop, double work) {
    const char *fp_problem = omp2gpu_fp_problem();
    omp2gpu_lock();
    omp2gpu_launch *launch = &omp2gpu_only_launch;
    if (launch->serial++ == 0) {
        omp2gpu_watch_process();
        omp2gpu_observe_copies(omp2gpu_note_copies);
    }
    launch->loop = omp2gpu_state_of(loop);
    omp2gpu_range_begin("loop", launch->loop->site);
    launch->declined = launch->acquired = launch->incomplete = launch->verified = false;
    launch->is_fused = false;
    launch->is_serial = launch->has_run = launch->may_give_up = launch->has_undescribed_code = false;
    omp2gpu_log_forget();
    omp2gpu_pending_begin(launch);
    launch->array_count = launch->copies.count = 0;
    launch->threads = 0;
    launch->deadline = 0;
    launch->is_late = false;
    const char *problem = omp2gpu_team_problem();
    problem = problem ? problem : omp2gpu_conflict_for_all();
    const void *key = omp2gpu_team_loop_key();
    launch->is_timed = is_auto() && !problem && !omp2gpu_is_child;
    if (launch->is_timed) {
        omp2gpu_team_stop_passing();
        omp2gpu_timing_arrive(key ? key : launch->loop, launch);
    }
    omp2gpu_estimate(launch, work);
    decline_if(launch, problem ? problem : fp_problem);
    omp2gpu_match_inputs(launch);
    return launch;
}

omp2gpu_launch *omp2gpu_begin_serial(omp2gpu_loop *loop) {
    omp2gpu_launch *launch = omp2gpu_begin(loop, OMP2GPU_WORK_FOLLOWS);
    launch->is_serial = true;
    launch->looks_ahead = false;
    launch->sequential_work = launch->spread_work = 0;
    if (!omp2gpu_placed_blocks) {
        omp2gpu_decline(launch, NULL);
    }
    return launch;
}

/* Small loops save only launches, and so take many runs to repay the loading of one more kernel. */
int omp2gpu_may_fuse(omp2gpu_launch *launch, double points) {
    static const double least_points = 1 << 19, least_runs = 128;
    launch->is_fused = true;
    bool pays = points >= least_points || ++launch->loop->small_runs > least_runs;
    return pays && !launch->declined && omp2gpu_may_tune() && !omp2gpu_has_overrun();
}

void omp2gpu_one_thread(omp2gpu_launch *launch, double work) {
    launch->sequential_work = work > 1 ? work : 1;
}

void omp2gpu_partly_parallel(omp2gpu_launch *launch, double work, double work_of_thread) {
    omp2gpu_one_thread(launch, work_of_thread);
    launch->spread_work = work;
}

void omp2gpu_looks_ahead(omp2gpu_launch *launch) { launch->looks_ahead = true; }

static bool is_declined_by_auto(omp2gpu_launch *launch) {
    return launch->work != OMP2GPU_WORK_FOLLOWS &&
           ((launch->is_timed && !omp2gpu_timing_admits(launch)) ||
            (!omp2gpu_placed_blocks && omp2gpu_is_tiny(launch->work)));
}

void omp2gpu_estimate(omp2gpu_launch *launch, double work) {
    launch->work = work;
    if (omp2gpu_settings()->offload == OMP2GPU_OFFLOAD_NEVER || omp2gpu_is_rerunning() ||
        omp2gpu_verify_has_fused_loops() ||
        (is_auto() && is_declined_by_auto(launch))) {
        omp2gpu_decline(launch, NULL);
    }
}

int omp2gpu_skip(omp2gpu_launch *launch) {
    omp2gpu_decline(launch, NULL);
    return omp2gpu_acquire(launch);
}

static void finish(omp2gpu_launch *launch) {
    omp2gpu_scratch_release(launch);
    omp2gpu_unresolve(launch);
    omp2gpu_range_end();
    omp2gpu_unlock();
}

int omp2gpu_withdraw(omp2gpu_launch *launch) {
    omp2gpu_pending_collect(launch->loop->site);
    finish(launch);
    return 0;
}

static bool is_unused_pointer(const omp2gpu_array *array) {
    return array->role == OMP2GPU_ONE_POINTER && array->pointer && !array->block;
}

/* A kernel may test a pointer that it does not follow, so only a null one may arrive as null. */
static const char *hand_over(omp2gpu_launch *launch) {
    bool has_unused = false;
    OMP2GPU_EACH_ARRAY(array, launch) {
        has_unused |= is_unused_pointer(array);
    }
    omp2gpu_array *stand_in = has_unused ? omp2gpu_scratch(launch, 1) : NULL;
    OMP2GPU_TRY(omp2gpu_resolve(launch));
    omp2gpu_blocks_commit_writes();
    OMP2GPU_TRY(omp2gpu_hand_to_device(launch));
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (is_unused_pointer(array)) {
            array->buffer = stand_in->buffer;
            array->offset = stand_in->offset;
        }
    }
    return NULL;
}

static const char *try_device(omp2gpu_launch *launch) {
    OMP2GPU_TRY(omp2gpu_await_device());
    OMP2GPU_TRY(omp2gpu_resolve(launch));
    if (launch->is_serial ? !omp2gpu_serial_follows_data(launch)
                          : is_auto() && !omp2gpu_device_pays(launch)) {
        omp2gpu_decline(launch, NULL);
        return NULL;
    }
    launch->verified = omp2gpu_verify_chooses(launch);
    if (launch->may_give_up) {
        omp2gpu_keep_overwritten(launch);
    }
    omp2gpu_timing_begin_run(launch);
    if (launch->is_timed && !launch->is_serial) {
        omp2gpu_deadline_set(launch);
    }
    OMP2GPU_TRY(hand_over(launch));
    /* Only a GPU skips a cancelled kernel, and that leaves undefined what was not sent since it was to be overwritten. */
    bool may_skip = omp2gpu_facts.is_gpu && !omp2gpu_blocks_have_unsent();
    if (!may_skip && omp2gpu_is_cancelled(launch->loop->site)) {
        omp2gpu_blocks_roll_back_writes();
        omp2gpu_decline(launch, NULL);
    }
    return NULL;
}

static void leave_to_host(omp2gpu_launch *launch) {
    omp2gpu_pending_collect(launch->loop->site);
    omp2gpu_hand_others_to_host(launch);
    (launch->is_serial ? omp2gpu_serial_hand_to_host : omp2gpu_hand_to_host)(launch);
    launch->loop->host_runs++;
    launch->loop->device_runs_in_a_row = 0;
    if (launch->is_timed) {
        omp2gpu_timing_begin_host_run(launch);
    }
    if (omp2gpu_settings()->measures) {
        omp2gpu_record_run(OMP2GPU_CPU_RUN, launch->loop->site, omp2gpu_seconds());
    }
    if (launch->reason[0] && !launch->is_serial) {
        omp2gpu_count_fallback(launch->loop->site, launch->reason);
        omp2gpu_team_note_fallback(launch);
    }
    finish(launch);
}

int omp2gpu_acquire(omp2gpu_launch *launch) {
    if (omp2gpu_overruns_memory(launch) || omp2gpu_copies_are_better_alone(launch)) {
        return omp2gpu_withdraw(launch);
    }
    omp2gpu_match_arrays(launch);
    if (!launch->declined) {
        decline_if(launch, try_device(launch));
    }
    if (launch->declined) {
        leave_to_host(launch);
        return 0;
    }
    launch->acquired = true;
    launch->is_exchanged = omp2gpu_copies_exchange(launch);
    launch->loop->device_runs++;
    launch->loop->device_runs_in_a_row += !omp2gpu_verify_request()->file;
    if (launch->verified) {
        omp2gpu_verify_inputs(launch);
    }
    if (omp2gpu_settings()->measures) {
        omp2gpu_await_kernels(launch->loop->site);
        launch->started = omp2gpu_seconds();
    }
    omp2gpu_tuning_begin_run(launch);
    omp2gpu_deadline_begin(launch);
    return 1;
}

static const char *start(omp2gpu_kernel *kernel, const omp2gpu_grid *grid, const omp2gpu_arg *args,
                         size_t count) {
    static OMP2GPU_LIST(omp2gpu_device_arg) passed;
    OMP2GPU_RESERVE(passed, count);
    for (size_t index = 0; index < count; index++) {
        const omp2gpu_array *array = args[index].bytes ? NULL : args[index].value;
        passed.at[index] =
            (omp2gpu_device_arg){args[index].value, args[index].bytes, array ? array->buffer : NULL,
                                 array ? array->offset : 0};
    }
    const omp2gpu_loaded_kernel *loaded = kernel->state;
    return omp2gpu_device_launch(loaded->handle, grid, passed.at, count);
}

/* Rows are reached without being passed. */
static bool has_changed_data(omp2gpu_launch *launch) {
    OMP2GPU_EACH_ARRAY(array, launch) {
        bool was_reached = array->role == OMP2GPU_POINTER_SET || array->passed_in == launch->serial;
        if (launch->has_run && was_reached && omp2gpu_is_written(array)) {
            return true;
        }
    }
    return false;
}

/* The kernel is not tried again, so that its data is not sent again in vain. */
static void give_up(omp2gpu_launch *launch, omp2gpu_kernel *kernel, const char *problem) {
    problem = omp2gpu_problem("kernel %s did not start: %s", kernel->name, problem);
    if (has_changed_data(launch)) {
        omp2gpu_fatal(launch->loop->site, "%s", problem);
    }
    omp2gpu_decline(launch, problem);
    if (kernel->state && !((omp2gpu_loaded_kernel *)kernel->state)->problem) {
        ((omp2gpu_loaded_kernel *)kernel->state)->problem = omp2gpu_copy_text(problem);
    }
}

/* The estimate of a loop says little of its further kernels, such as those of a wavefront. */
static double work_of(const omp2gpu_launch *launch, const omp2gpu_grid *grid) {
    static const double work_of_thread = 20;
    bool is_estimated = !launch->has_run && launch->work != OMP2GPU_WORK_FOLLOWS;
    return is_estimated ? launch->work : work_of_thread * (double)grid->thread_count;
}

void omp2gpu_run(omp2gpu_launch *launch, omp2gpu_kernel *kernel, omp2gpu_grid grid,
                 const omp2gpu_arg *args, size_t count) {
    omp2gpu_grid slicer_grid;
    omp2gpu_kernel *slicer = omp2gpu_slices_take(launch, &slicer_grid, &args, &count);
    if (slicer) {
        omp2gpu_run(launch, slicer, slicer_grid, args, count);
    }
    if (launch->declined || launch->is_exchanged) {
        return;
    }
    const char *problem = omp2gpu_load_kernel(kernel);
    omp2gpu_device_expect(work_of(launch, &grid));
    if (!problem && start(kernel, &grid, args, count)) {
        /* What it lacks may be held by work that is still queued. */
        omp2gpu_await_kernels(launch->loop->site);
        problem = start(kernel, &grid, args, count);
    }
    if (problem) {
        give_up(launch, kernel, problem);
        return;
    }
    for (size_t index = 0; index < count; index++) {
        if (!args[index].bytes && args[index].value) {
            ((omp2gpu_array *)args[index].value)->passed_in = launch->serial;
        }
    }
    omp2gpu_device_is_busy = launch->has_run = true;
    omp2gpu_totals.launches++;
}

/* For a launch that was acquired, but whose kernels have changed no data that the host lacks. */
static void roll_back(omp2gpu_launch *launch) {
    if (launch->verified) {
        omp2gpu_verify_abandon();
    }
    omp2gpu_blocks_roll_back_writes();
    if (launch->may_give_up || launch->deadline > 0) {
        omp2gpu_drop_overwritten(launch);
    }
    if (launch->is_late) {
        omp2gpu_timing_pause_for(launch);
    }
    launch->loop->device_runs--;
    leave_to_host(launch);
}

static void offer_for_prefetch(omp2gpu_launch *launch) {
    omp2gpu_prefetch_begin(launch->loop);
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (array->block && array->block->writer == launch->loop) {
            omp2gpu_prefetch_offer(array->index, array->window);
        }
    }
}

int omp2gpu_end(omp2gpu_launch *launch) {
    omp2gpu_deadline_await(launch);
    omp2gpu_log_collect(launch);
    if (launch->declined) {
        roll_back(launch);
        return 0;
    }
    omp2gpu_tuning_end_run(launch);
    if (omp2gpu_settings()->measures) {
        omp2gpu_await_kernels(launch->loop->site);
        launch->loop->device_seconds += omp2gpu_seconds() - launch->started;
        omp2gpu_record_run(OMP2GPU_KERNEL, launch->loop->site, launch->started);
    }
    if (launch->verified) {
        omp2gpu_verify_outputs(launch);
        finish(launch);
        return 0;
    }
    offer_for_prefetch(launch);
    omp2gpu_scratch_queue_results(launch);
    omp2gpu_queue_nonresident(launch);
    omp2gpu_flush_to_host(launch->loop->site);
    omp2gpu_scratch_collect_results(launch);
    omp2gpu_pending_end(launch);
    omp2gpu_verify_poison(launch);
    omp2gpu_log_prepare_replay(launch);
    omp2gpu_timing_end_run(launch);
    finish(launch);
    return 1;
}
