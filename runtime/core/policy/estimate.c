/* The device's time is bounded by its throughput, and by the work of one thread, which is far slower
 * than a core. Measurements replace the estimate only where they speak against the device: the CPU's
 * time includes the code that follows the loop, so it proves no gain.
 * SPDX-License-Identifier: 0BSD
 */
#include "estimate.h"

#include <omp.h>

enum { FEW_THREADS = 2048, SIMILAR_WORK = 4, CLEAR_LOSS = 2 };

/* Seconds, and operations per second. */
static const double team_latency = 1.5e-6, long_run = 0.01;
static const double core_rate = 4e9, device_rate = 2e12, thread_rate = 2.5e8;

static double team_rate(void) {
    static long cores;
    cores = cores ? cores : omp_get_num_procs();
    return (double)omp2gpu_min(omp_get_max_threads(), cores) * core_rate;
}

double omp2gpu_cpu_seconds(double work) { return team_latency + work / team_rate(); }

bool omp2gpu_is_tiny(double work) {
    return omp2gpu_cpu_seconds(work) <= OMP2GPU_LAUNCH_SECONDS + work / device_rate;
}

double omp2gpu_measured_cpu_seconds(const omp2gpu_launch *launch) {
    return launch->loop->pace.host * launch->work;
}

bool omp2gpu_is_timed_on_device(const omp2gpu_launch *launch) {
    return launch->work <= SIMILAR_WORK * launch->loop->pace.timed_work;
}

static double measured_device_seconds(const omp2gpu_launch *launch) {
    return omp2gpu_is_timed_on_device(launch) ? launch->loop->pace.device * launch->work : 0;
}

/* An offload directive has no grid, and counts as having many. */
static bool has_few_threads(const omp2gpu_launch *launch) {
    return launch->threads > 0 && launch->threads < FEW_THREADS;
}

bool omp2gpu_needs_cpu_time(const omp2gpu_launch *launch) {
    double cpu = omp2gpu_cpu_seconds(launch->work), device = measured_device_seconds(launch);
    bool may_be_long = launch->loop->has_unknown_trips || cpu >= long_run;
    return launch->loop->pace.host == 0 &&
           ((has_few_threads(launch) && may_be_long) || (device >= long_run && device > cpu));
}

static double kernel_seconds(const omp2gpu_launch *launch, double work) {
    double rate = (double)launch->threads * thread_rate;
    return OMP2GPU_LAUNCH_SECONDS + work / (rate > 0 && rate < device_rate ? rate : device_rate);
}

double omp2gpu_seconds_saved(const omp2gpu_launch *launch) {
    double cpu = omp2gpu_cpu_seconds(launch->work), device = kernel_seconds(launch, launch->work);
    double on_cpu = omp2gpu_measured_cpu_seconds(launch), on_device = measured_device_seconds(launch);
    if (on_cpu > 0 && on_device > long_run / 10 && on_device > CLEAR_LOSS * on_cpu) {
        return on_cpu - on_device;
    }
    if (on_cpu >= long_run && has_few_threads(launch)) {
        double work = launch->loop->has_unknown_trips ? on_cpu * team_rate() : launch->work;
        double saved = on_cpu - kernel_seconds(launch, work);
        return saved < cpu - device ? saved : cpu - device;
    }
    return cpu - device;
}
