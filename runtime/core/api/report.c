/* The output of OMP2GPU_STATS and OMP2GPU_PROFILE.
 * SPDX-License-Identifier: 0BSD
 */
#include "report.h"

#include <errno.h>
#include <stdio.h>

#include "../base/settings.h"
#include "../coherence/accounts.h"
#include "../launch/startup.h"
#include "../policy/timing.h"

/* The name of the device that ran the kernels, without what JSON would have to escape. */
static void write_device_name(FILE *file) {
    for (const char *next = omp2gpu_totals.launches ? omp2gpu_facts.name : ""; *next; next++) {
        bool is_plain = *next >= ' ' && *next <= '~' && *next != '"' && *next != '\\';
        fputc(is_plain ? *next : '?', file);
    }
}

static void write_stats(const omp2gpu_environment *settings) {
    char *path = omp2gpu_new(strlen(settings->stats_file) + 24);
    sprintf(path, settings->rank ? "%s.%ld" : "%s", settings->stats_file, settings->rank);
    FILE *file = fopen(path, "w");
    if (file) {
        fprintf(file,
                "{\"version\": 1, \"launches\": %ld, \"to_device_bytes\": %ld, "
                "\"to_host_bytes\": %ld, \"host_fallbacks\": %ld, \"device\": \"",
                omp2gpu_totals.launches, omp2gpu_totals.bytes[OMP2GPU_TO_DEVICE],
                omp2gpu_totals.bytes[OMP2GPU_TO_HOST], omp2gpu_totals.host_fallbacks);
        write_device_name(file);
        fputs("\"}\n", file);
    }
    if (!file || fclose(file) != 0) {
        omp2gpu_warn("OMP2GPU_STATS: cannot write %s: %s", path, strerror(errno));
    }
    omp2gpu_delete(path);
}

static int slowest_first(const void *left, const void *right) {
    double a = (*(omp2gpu_loop_state *const *)left)->device_seconds;
    double b = (*(omp2gpu_loop_state *const *)right)->device_seconds;
    return (a < b) - (a > b);
}

static int largest_first(const void *left, const void *right) {
    const omp2gpu_traffic *a = left, *b = right;
    return omp2gpu_order(b->bytes[0] + b->bytes[1], a->bytes[0] + a->bytes[1]);
}

/* A cause that has no line, such as realloc, stands in the place of the file. */
static void end_row(omp2gpu_site site) {
    fprintf(stderr, site.line ? "  %s:%d\n" : "  %s\n", site.file, site.line);
}

static void write_profile(const omp2gpu_environment *settings) {
    fprintf(stderr, "omp2gpu profile of rank %ld on %s\n", settings->rank,
            !omp2gpu_has_opened() || omp2gpu_await_device() ? "no device" : omp2gpu_facts.name);
    omp2gpu_timing_write_profile();
    fprintf(stderr, "%14s %14s %14s  %s\n", "device ms", "device runs", "CPU runs", "loop");
    OMP2GPU_SORT(omp2gpu_loops, slowest_first);
    OMP2GPU_EACH(loop, omp2gpu_loops) {
        fprintf(stderr, "%14.3f %14ld %14ld", 1e3 * (*loop)->device_seconds, (*loop)->device_runs,
                (*loop)->host_runs);
        end_row((*loop)->site);
    }
    fprintf(stderr, "%14s %14s %14s  %s\n", "bytes up", "bytes down", "array", "needed by");
    OMP2GPU_SORT(omp2gpu_traffics, largest_first);
    OMP2GPU_EACH(row, omp2gpu_traffics) {
        fprintf(stderr, "%14ld %14ld %14s", row->bytes[OMP2GPU_TO_DEVICE],
                row->bytes[OMP2GPU_TO_HOST], row->array);
        end_row(row->site);
    }
}

void omp2gpu_write_reports(void) {
    const omp2gpu_environment *settings = omp2gpu_settings();
    if (!settings->stats_file && !settings->profile) {
        return;
    }
    omp2gpu_lock();
    if (settings->stats_file) {
        write_stats(settings);
    }
    if (settings->profile) {
        write_profile(settings);
    }
    omp2gpu_unlock();
}
