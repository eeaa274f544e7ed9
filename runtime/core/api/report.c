/* The output of OMP2GPU_STATS, OMP2GPU_PROFILE and OMP2GPU_TRACE.
 * SPDX-License-Identifier: 0BSD
 */
#include "report.h"

#include <errno.h>
#include <stdio.h>

#include "../base/settings.h"
#include "../coherence/profile.h"
#include "../launch/startup.h"
#include "../launch/tuning.h"
#include "../policy/timing.h"
#include "team.h"

/* Without what JSON would have to escape. */
static void write_plain(FILE *file, const char *text) {
    for (; *text; text++) {
        bool is_plain = *text >= ' ' && *text <= '~' && *text != '"' && *text != '\\';
        fputc(is_plain ? *text : '?', file);
    }
}

/* Each rank but the first adds its number to the name. */
static void write_file(const char *variable, const char *name, void (*fill)(FILE *)) {
    long rank = omp2gpu_settings()->rank;
    char *path = omp2gpu_new(strlen(name) + 24);
    sprintf(path, rank ? "%s.%ld" : "%s", name, rank);
    FILE *file = fopen(path, "w");
    if (file) {
        fill(file);
    }
    if (!file || fclose(file) != 0) {
        omp2gpu_warn("%s: cannot write %s: %s", variable, path, strerror(errno));
    }
    omp2gpu_delete(path);
}

static void write_stats(FILE *file) {
    fprintf(file,
            "{\"version\": 1, \"launches\": %ld, \"to_device_bytes\": %ld, "
            "\"to_host_bytes\": %ld, \"host_fallbacks\": %ld, \"launches_in_graphs\": %ld, "
            "\"launches_ahead\": %ld, \"device\": \"",
            omp2gpu_totals.launches, omp2gpu_totals.bytes[OMP2GPU_TO_DEVICE],
            omp2gpu_totals.bytes[OMP2GPU_TO_HOST], omp2gpu_totals.host_fallbacks + omp2gpu_nested_runs,
            omp2gpu_totals.launches_in_graphs, omp2gpu_totals.launches_ahead);
    write_plain(file, omp2gpu_totals.launches ? omp2gpu_facts.name : "");
    fputs("\"}\n", file);
}

/* In microseconds. `%f` would follow the program's locale. */
static void write_time(FILE *file, const char *key, double seconds) {
    long nanoseconds = (long)(1e9 * seconds);
    fprintf(file, ", \"%s\": %ld.%03ld", key, nanoseconds / 1000, nanoseconds % 1000);
}

static void write_event(FILE *file, const omp2gpu_event *event, double origin) {
    omp2gpu_site site = omp2gpu_original(event->site);
    fprintf(file, ",\n{\"ph\": \"%s\", \"pid\": %ld, \"tid\": %d, \"name\": \"",
            event->activity == OMP2GPU_CPU_RUN ? "i" : "X", omp2gpu_settings()->rank + 1,
            (int)event->activity + 1);
    if (event->array) {
        write_plain(file, event->array);
        fputs(" for ", file);
    }
    write_plain(file, site.file);
    fprintf(file, site.line ? ":%d\"" : "\"", site.line);
    write_time(file, "ts", event->start - origin);
    write_time(file, "dur", event->seconds);
    fprintf(file, event->array ? ", \"args\": {\"bytes\": %ld}}" : "}", event->bytes);
}

/* The trace event format, which Perfetto reads. Each activity has a track. */
static void write_trace(FILE *file) {
    static const char *const tracks[] = {"kernels", "uploads", "downloads", "loops left to the CPU"};
    long rank = omp2gpu_settings()->rank;
    fprintf(file,
            "{\"traceEvents\": [\n{\"ph\": \"M\", \"pid\": %ld, \"name\": \"process_name\", "
            "\"args\": {\"name\": \"rank %ld\"}}",
            rank + 1, rank);
    for (size_t track = 0; track < OMP2GPU_COUNT(tracks); track++) {
        fprintf(file,
                ",\n{\"ph\": \"M\", \"pid\": %ld, \"tid\": %zu, \"name\": \"thread_name\", "
                "\"args\": {\"name\": \"%s\"}}",
                rank + 1, track + 1, tracks[track]);
    }
    OMP2GPU_EACH(event, omp2gpu_events) {
        write_event(file, event, omp2gpu_events.at[0].start);
    }
    fputs("\n]}\n", file);
}

static int longer_first(double a, double b) { return (a < b) - (a > b); }

static int slowest_loop_first(const void *left, const void *right) {
    const omp2gpu_loop_state *const *a = left, *const *b = right;
    return longer_first((*a)->device_seconds, (*b)->device_seconds);
}

static int slowest_copy_first(const void *left, const void *right) {
    const omp2gpu_traffic *a = left, *b = right;
    return longer_first(a->seconds, b->seconds);
}

/* A cause that has no line, such as realloc, stands in the place of the file. */
static void end_row(omp2gpu_site site) {
    site = omp2gpu_original(site);
    fprintf(stderr, site.line ? "  %s:%d\n" : "  %s\n", site.file, site.line);
}

static void write_totals(void) {
    double kernels = 0, copies = 0;
    OMP2GPU_EACH(loop, omp2gpu_loops) {
        kernels += (*loop)->device_seconds;
    }
    OMP2GPU_EACH(row, omp2gpu_traffics) {
        copies += row->seconds;
    }
    fprintf(stderr, "kernels took %.3f ms, and copies %.3f ms\n", 1e3 * kernels, 1e3 * copies);
}

static void write_copies(void) {
    int width = (int)strlen("array");
    OMP2GPU_EACH(row, omp2gpu_traffics) {
        width = (int)omp2gpu_max(width, (long)strlen(row->array));
    }
    fprintf(stderr, "\n%12s %12s %14s %14s  %-*s  %s\n", "copy ms", "copies", "bytes up",
            "bytes down", width, "array", "needed by");
    OMP2GPU_SORT(omp2gpu_traffics, slowest_copy_first);
    OMP2GPU_EACH(row, omp2gpu_traffics) {
        fprintf(stderr, "%12.3f %12ld %14ld %14ld  %-*s", 1e3 * row->seconds, row->copies,
                row->bytes[OMP2GPU_TO_DEVICE], row->bytes[OMP2GPU_TO_HOST], width, row->array);
        end_row(row->site);
    }
}

static void write_loops(void) {
    fprintf(stderr, "\n%12s %12s %14s  %s\n", "device ms", "device runs", "CPU runs", "loop");
    OMP2GPU_SORT(omp2gpu_loops, slowest_loop_first);
    OMP2GPU_EACH(loop, omp2gpu_loops) {
        fprintf(stderr, "%12.3f %12ld %14ld", 1e3 * (*loop)->device_seconds, (*loop)->device_runs,
                (*loop)->host_runs);
        end_row((*loop)->site);
    }
}

static void write_profile(void) {
    fprintf(stderr, "omp2gpu profile of rank %ld on %s\n", omp2gpu_settings()->rank,
            !omp2gpu_has_opened() || omp2gpu_await_device() ? "no device" : omp2gpu_facts.name);
    omp2gpu_timing_write_profile();
    write_totals();
    write_copies();
    write_loops();
    omp2gpu_tuning_write_profile();
}

void omp2gpu_write_reports(void) {
    const omp2gpu_environment *settings = omp2gpu_settings();
    if (!settings->stats_file && !settings->measures) {
        return;
    }
    omp2gpu_lock();
    if (settings->stats_file) {
        write_file("OMP2GPU_STATS", settings->stats_file, write_stats);
    }
    if (settings->trace_file) {
        write_file("OMP2GPU_TRACE", settings->trace_file, write_trace);
    }
    if (settings->profile) {
        write_profile();
    }
    omp2gpu_unlock();
}
