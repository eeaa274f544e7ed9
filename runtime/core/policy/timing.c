/* The run is cut into intervals, each from the start of one loop to the start of the next. An
 * interval thus holds all that a loop causes: launches, waits, copies, barriers and announcements.
 * Intervals between the same two loops, with about the same work, are taken to be alike. So those of
 * the pauses predict what those of a trial would have taken on the CPU.
 *
 * The program starts in a pause, which lasts until the device is open. A trial goes on while it
 * beats the prediction. If that rests on estimates, a short pause replaces them with measurements.
 * A trial that has lost is followed by a pause so long that the loss is a small share of it.
 *
 * SPDX-License-Identifier: 0BSD
 */
#include "timing.h"

#include <stdio.h>

#include "../base/fp_state.h"
#include "../base/settings.h"
#include "../coherence/copy.h"
#include "../coherence/slab.h"
#include "../coherence/profile.h"
#include "../launch/pending.h"
#include "../launch/startup.h"
#include "deadline.h"
#include "estimate.h"

enum { INTERVAL_SLOTS = 4096, RECURRING_RUNS = 4, MOST_PASSES = 1 << 16, PAUSE_GROWTH = 4 };

/* Loops that could gain open the device once they have taken this long. */
static const double seconds_before_opening = 0.1;
/* A loop with this estimate waits for the device, since it may be the only one. */
static const double long_loop = 0.01, patience_per_estimate = 50;
/* Estimates assume cores that never wait for memory. */
static const double estimate_factor = 2;
/* Vector units may beat an estimate by this much. Such a doubt is settled once it outweighs the cost. */
static const double best_speedup = 4, harmless_doubt = 0.25, doubt_per_cost = 4, copy_rate = 10e9;
static const double tolerated_seconds = 0.03, tolerated_share = 0.02;
/* Each row that is an allocation is looked up and recorded by every loop that uses it. */
static const double seconds_per_row = 20e-6, seconds_free_for_rows = 0.2, share_for_rows = 0.2;
/* A meeting drains a pipeline of `nowait` loops, so it may cost far more than its barriers. */
static const double shortest_pause = 0.02, longest_between_meetings = 0.25;

typedef struct {
    long runs;
    double seconds, longest;
} samples;

typedef struct {
    const void *from, *to;
    int size;
    omp2gpu_site site;
    bool has_run, could_gain;
    /* A pause has waited for it in vain. */
    bool is_rare;
    samples cpu, trial;
    /* The CPU time of its loop's runs on the device in this trial. */
    double estimate;
} interval;

typedef enum { OPENING, TRIAL, MEASURING, LOST, PHASES } phase;

static interval *slots[INTERVAL_SLOTS];
static OMP2GPU_LIST(interval *) intervals;

/* The interval that has begun. */
static struct {
    const void *key;
    int size;
    omp2gpu_site site;
    double start, estimate;
    /* Loading kernels says nothing of later runs. This is what it had taken at the start. */
    double loading;
    bool could_gain, is_disturbed;
    /* Set if its loop is running on the CPU. */
    omp2gpu_loop_state *host_loop;
    double host_start, host_work;
} current;

static struct {
    phase phase;
    double start, end;
    long arrivals, most_arrivals;
} now;

static struct {
    int number;
    double pause_factor;
    /* What first runs have taken, and waits that belong to no interval. */
    double investment, waits;
    double copy_seconds, next_check;
    long next_check_arrivals;
    /* The line that a majority of the copies was made for, if there is one. */
    omp2gpu_site copier;
    double copier_lead;
} trial;

static struct {
    double first_arrival, gainful_seconds, admitted_rows, seconds[PHASES];
    omp2gpu_site blamed;
    bool blames_copies;
} history;

static void add_sample(samples *all, double seconds) {
    all->runs++;
    all->seconds += seconds;
    all->longest = seconds > all->longest ? seconds : all->longest;
}

/* The longest is left out, since it may hold output or a page fault that the others lack. */
static double mean(const samples *all) {
    return all->runs > 1 ? (all->seconds - all->longest) / (double)(all->runs - 1) : all->seconds;
}

/* Null once there are too many kinds. */
static interval *interval_to(const void *to) {
    uint64_t hash = ((uint64_t)current.key * 31 + (uint64_t)to) * 31 + (uint64_t)current.size;
    size_t index = (size_t)(hash * 0x9e3779b97f4a7c15u >> 32) % INTERVAL_SLOTS;
    for (; slots[index]; index = (index + 1) % INTERVAL_SLOTS) {
        if (slots[index]->from == current.key && slots[index]->to == to &&
            slots[index]->size == current.size) {
            return slots[index];
        }
    }
    if (intervals.count >= INTERVAL_SLOTS / 2) {
        return NULL;
    }
    slots[index] = omp2gpu_new(sizeof(interval));
    *slots[index] = (interval){.from = current.key, .to = to, .size = current.size};
    OMP2GPU_PUSH(intervals, slots[index]);
    return slots[index];
}

static void record(interval *ended, double seconds) {
    if (current.site.file) {
        ended->site = current.site;
        ended->could_gain = current.could_gain;
    }
    history.gainful_seconds += ended->could_gain && ended->has_run ? seconds : 0;
    if (now.phase == TRIAL) {
        add_sample(&ended->trial, seconds);
        ended->estimate += current.estimate;
    } else if (ended->has_run && !current.is_disturbed) {
        add_sample(&ended->cpu, seconds);
    }
    ended->has_run = true;
}

void omp2gpu_timing_begin_host_run(omp2gpu_launch *launch) {
    if (launch->work > 0 && launch->work != OMP2GPU_WORK_FOLLOWS) {
        current.host_loop = launch->loop;
        current.host_start = omp2gpu_seconds();
        current.host_work = launch->work;
    }
}

/* Each run gives an upper bound, since other code follows the loop. */
static void note_host_pace(double time) {
    double pace = (time - current.host_start) / current.host_work;
    double *least = &current.host_loop->pace.host;
    *least = *least > 0 && *least < pace ? *least : pace;
}

double omp2gpu_timing_elapsed(void) { return current.start - history.first_arrival; }

static void begin_interval(const void *key) {
    double time = omp2gpu_seconds();
    if (current.host_loop) {
        note_host_pace(time);
    }
    interval *ended = current.key ? interval_to(key) : NULL;
    if (ended) {
        record(ended, time - current.start - (omp2gpu_loading_seconds - current.loading));
    }
    if (!current.key) {
        history.first_arrival = now.start = time;
    }
    /* The thread that opens the device takes a core from the team. */
    current = (__typeof__(current)){
        .key = key, .start = time, .loading = omp2gpu_loading_seconds, .is_disturbed = omp2gpu_is_opening()};
    now.arrivals++;
}

static void enter(phase next) {
    double time = omp2gpu_seconds();
    history.seconds[now.phase] += time - now.start;
    now = (__typeof__(now)){.phase = next, .start = time};
    current.start = time;
}

static void begin_trial(void) {
    OMP2GPU_EACH(each, intervals) {
        (*each)->trial = (samples){0};
        (*each)->estimate = 0;
    }
    trial = (__typeof__(trial)){.number = trial.number + 1, .pause_factor = trial.pause_factor};
    enter(TRIAL);
}

static bool lacks_samples(const interval *each) {
    return each->cpu.runs == 0 && each->trial.runs >= RECURRING_RUNS && !each->is_rare;
}

/* One that cannot be measured may show a gain, but no loss. */
static double loss_in(const interval *each) {
    double runs = (double)each->trial.runs, taken = each->trial.seconds;
    if (each->cpu.runs > 0) {
        return runs * (mean(&each->trial) - mean(&each->cpu));
    }
    double loss = taken - estimate_factor * each->estimate;
    return lacks_samples(each) || loss < 0 ? loss : 0;
}

typedef struct {
    double seconds, loss, unmeasured_seconds;
    /* Of the intervals that lack samples: the most that they may have lost, and one run of each. */
    double doubt, round;
    const interval *worst;
} balance;

static balance balance_of_trial(void) {
    balance sum = {.loss = trial.waits};
    OMP2GPU_EACH(each, intervals) {
        sum.seconds += (*each)->trial.seconds;
        sum.loss += loss_in(*each);
        if (lacks_samples(*each)) {
            sum.unmeasured_seconds += (*each)->trial.seconds;
            sum.doubt += (*each)->trial.seconds - (*each)->estimate / best_speedup;
            sum.round += estimate_factor * (*each)->estimate / (double)(*each)->trial.runs;
        }
        sum.worst = sum.worst && loss_in(sum.worst) >= loss_in(*each) ? sum.worst : *each;
    }
    return sum;
}

static bool has_lost(const balance *sum) {
    return sum->loss > tolerated_seconds + tolerated_share * sum->seconds + trial.investment / 4;
}

static bool is_in_doubt(const balance *sum) {
    return sum->doubt > harmless_doubt &&
           sum->doubt > doubt_per_cost * (RECURRING_RUNS * sum->round +
                                          (double)omp2gpu_slabs_bytes_moved_by(OMP2GPU_WRITE) / copy_rate);
}

static bool is_measured(const balance *sum) { return sum->unmeasured_seconds <= sum->seconds / 10; }

static void pause_after_loss(const balance *sum) {
    history.blames_copies = trial.copy_seconds > sum->loss / 4;
    history.blamed = history.blames_copies ? trial.copier : sum->worst->site;
    enter(LOST);
    /* The first is short, since choice.c may only have been learning. */
    trial.pause_factor = PAUSE_GROWTH * (trial.pause_factor ? trial.pause_factor : 1);
    now.end = now.start + trial.pause_factor * (sum->loss + trial.investment);
}

static void await_kernels(omp2gpu_site site, double *account) {
    double start = omp2gpu_seconds();
    omp2gpu_await_kernels(site);
    double seconds = omp2gpu_seconds() - start;
    *account += seconds;
    current.start += seconds;
}

/* The host may be far ahead of the kernels, so it waits for them, ever more rarely. */
static void check_trial(omp2gpu_launch *launch) {
    if (now.arrivals < trial.next_check_arrivals && current.start < trial.next_check) {
        return;
    }
    await_kernels(launch->loop->site, &trial.waits);
    balance sum = balance_of_trial();
    /* Each wait leaves the device idle, so one that is several times as fast is looked at less often. */
    bool wins_clearly = sum.loss < -2 * sum.seconds;
    trial.next_check_arrivals = (wins_clearly ? now.arrivals * 6 : now.arrivals * 3 / 2) + RECURRING_RUNS;
    trial.next_check = current.start + (current.start - now.start) / (wins_clearly ? 1 : 4) + tolerated_seconds;
    if (!sum.worst || !(has_lost(&sum) || is_in_doubt(&sum))) {
        return;
    }
    long arrivals = now.arrivals;
    omp2gpu_slabs_evict(launch->serial, launch->loop->site);
    trial.investment += omp2gpu_seconds() - current.start;
    enter(MEASURING);
    now.most_arrivals = arrivals / 2;
}

static void check_measurements(void) {
    if (current.start < now.end) {
        return;
    }
    now.end = current.start + shortest_pause / 4;
    balance sum = balance_of_trial();
    bool is_long_enough = current.start - now.start >= shortest_pause;
    if (!is_long_enough || (!is_measured(&sum) && now.arrivals <= now.most_arrivals)) {
        return;
    }
    OMP2GPU_EACH(each, intervals) {
        (*each)->is_rare |= lacks_samples(*each);
    }
    sum = balance_of_trial();
    if (has_lost(&sum)) {
        pause_after_loss(&sum);
    } else {
        begin_trial();
    }
}

void omp2gpu_timing_arrive(const void *key, omp2gpu_launch *launch) {
    begin_interval(key);
    current.site = launch->loop->site;
    if (now.phase == TRIAL) {
        check_trial(launch);
    } else if (now.phase == MEASURING) {
        check_measurements();
    } else if (now.phase == LOST && !omp2gpu_device_is_blocked() && current.start >= now.end) {
        begin_trial();
    } else if (now.phase == OPENING && history.gainful_seconds >= seconds_before_opening) {
        omp2gpu_open_device();
    }
}

void omp2gpu_timing_pass(const void *key) {
    if (current.key) {
        omp2gpu_fp_enter();
        begin_interval(key);
        omp2gpu_fp_leave();
    }
}

/* Two classes for each doubling. */
static int size_class(double work) {
    uint64_t bits;
    memcpy(&bits, &work, sizeof bits);
    return (int)(bits >> 51);
}

bool omp2gpu_timing_admits(omp2gpu_launch *launch) {
    const omp2gpu_loop_state *loop = launch->loop;
    double estimate = omp2gpu_cpu_seconds(launch->work);
    /* A team that passes its loops does not learn their work. */
    current.size = current.key == loop ? size_class(launch->work) : 0;
    current.could_gain = !omp2gpu_is_tiny(launch->work);
    if (now.phase == OPENING) {
        if (estimate >= long_loop) {
            omp2gpu_open_device();
            double ms = 1e3 * estimate * (loop->host_runs ? 1 : patience_per_estimate);
            omp2gpu_await_opening(ms < OMP2GPU_FOREVER ? (long)ms : OMP2GPU_FOREVER);
            current.start = omp2gpu_seconds();
        }
        if (omp2gpu_has_opened()) {
            begin_trial();
        }
    } else if (now.phase == LOST && estimate >= long_loop && !loop->host_runs && !loop->trial &&
               !omp2gpu_device_is_blocked()) {
        begin_trial();
    }
    return now.phase == TRIAL;
}

bool omp2gpu_timing_admits_rows(omp2gpu_launch *launch, double rows) {
    if (rows <= history.admitted_rows || rows * seconds_per_row <= seconds_free_for_rows) {
        return true;
    }
    double allocations = (double)omp2gpu_registry_count();
    double cost = (rows < allocations ? rows : allocations) * seconds_per_row;
    double gain = launch->is_serial ? 0 : estimate_factor * omp2gpu_cpu_seconds(launch->work);
    double due = history.first_arrival + (cost - seconds_free_for_rows - gain) / share_for_rows;
    if (current.start >= due) {
        history.admitted_rows = rows;
        return true;
    }
    omp2gpu_slabs_evict(launch->serial, launch->loop->site);
    enter(LOST);
    now.end = due;
    return false;
}

void omp2gpu_timing_pause_for(omp2gpu_launch *launch) {
    omp2gpu_slabs_evict(launch->serial + 1, launch->loop->site);
    history.blamed = launch->loop->site;
    history.blames_copies = false;
    enter(LOST);
}

/* A loop's first run in a trial loads its kernels and data, and says nothing of the later ones. */
void omp2gpu_timing_begin_run(omp2gpu_launch *launch) {
    if (now.phase == TRIAL && launch->loop->trial != trial.number) {
        await_kernels(launch->loop->site, &trial.waits);
    }
}

void omp2gpu_timing_end_run(omp2gpu_launch *launch) {
    if (now.phase != TRIAL) {
        return;
    }
    if (launch->loop->trial == trial.number) {
        current.estimate = launch->is_serial ? 0 : omp2gpu_cpu_seconds(launch->work);
        return;
    }
    launch->loop->trial = trial.number;
    omp2gpu_await_kernels(launch->loop->site);
    double time = omp2gpu_seconds();
    trial.investment += time - current.start - (omp2gpu_loading_seconds - current.loading);
    current.start = time;
    current.loading = omp2gpu_loading_seconds;
}

/* Boyer and Moore's vote, with weights. */
void omp2gpu_timing_note_copies(omp2gpu_site site, double seconds) {
    bool agrees = site.file == trial.copier.file && site.line == trial.copier.line;
    trial.copy_seconds += seconds;
    trial.copier_lead += agrees ? seconds : -seconds;
    if (trial.copier_lead < 0) {
        trial.copier = site;
        trial.copier_lead = -trial.copier_lead;
    }
}

long omp2gpu_timing_passes(void) {
    /* The next launcher must run, to give the host those values. */
    if (omp2gpu_has_pending()) {
        return 0;
    }
    if (omp2gpu_settings()->offload == OMP2GPU_OFFLOAD_NEVER) {
        return MOST_PASSES;
    }
    if (now.phase == TRIAL || current.start <= now.start) {
        return 0;
    }
    double seconds = now.phase == LOST && now.end > 0 ? now.end - current.start : shortest_pause;
    seconds = seconds < longest_between_meetings ? seconds : longest_between_meetings;
    double passes = seconds * (double)now.arrivals / (current.start - now.start);
    return omp2gpu_min(passes < MOST_PASSES ? omp2gpu_max((long)passes, 0) : MOST_PASSES, now.arrivals);
}

static double seconds_in(phase wanted) {
    return history.seconds[wanted] + (now.phase == wanted ? omp2gpu_seconds() - now.start : 0);
}

void omp2gpu_timing_write_profile(void) {
    if (current.key) {
        fprintf(stderr, "auto: %.3f s before the device was open, %.3f s in %d trials, %.3f s paused\n",
                seconds_in(OPENING), seconds_in(TRIAL), trial.number,
                seconds_in(MEASURING) + seconds_in(LOST));
    }
}

void omp2gpu_timing_report(void) {
    if (history.blamed.file && omp2gpu_totals.launches &&
        seconds_in(LOST) > (omp2gpu_seconds() - history.first_arrival) / 2) {
        omp2gpu_warn("%s:%d: most loops ran on the CPU, since the device was slower; %s",
                     history.blamed.file, omp2gpu_original(history.blamed).line,
                     history.blames_copies ? "this line needed the most copies"
                                           : "this loop lost the most time");
    }
}
