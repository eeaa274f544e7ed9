/* Counters, fallback warnings, and the output of OMP2GPU_STATS and OMP2GPU_PROFILE.
 * SPDX-License-Identifier: 0BSD
 */
#include "report.h"

#include <errno.h>
#include <stdio.h>

#include "settings.h"
#include "startup.h"
#include "timing.h"

typedef struct {
    omp2gpu_site site;
    const char *array;
    long bytes[2];
} traffic;

omp2gpu_counts omp2gpu_totals;

static OMP2GPU_LIST(omp2gpu_loop_state *) loops;
static OMP2GPU_LIST(traffic) traffics;
static OMP2GPU_LIST(char *) reasons;

omp2gpu_loop_state *omp2gpu_state_of(omp2gpu_loop *loop) {
    if (!loop->state) {
        loop->state = omp2gpu_new(sizeof *loop->state);
        loop->state->site = (omp2gpu_site){loop->file, loop->line};
        OMP2GPU_PUSH(loops, loop->state);
    }
    return loop->state;
}

static traffic *traffic_of(omp2gpu_site site, const char *array) {
    OMP2GPU_EACH(known, traffics) {
        if (known->site.line == site.line && strcmp(known->array, array) == 0 &&
            strcmp(known->site.file, site.file) == 0) {
            return known;
        }
    }
    OMP2GPU_PUSH(traffics, (traffic){.site = site, .array = array});
    return &traffics.at[traffics.count - 1];
}

void omp2gpu_count_copy(omp2gpu_site site, omp2gpu_direction direction, const omp2gpu_block *block,
                        omp2gpu_span host) {
    long bytes = omp2gpu_length(host);
    if (direction == OMP2GPU_TO_HOST && block && block->writer) {
        omp2gpu_span results = omp2gpu_common(host, block->written);
        block->writer->bytes_fetched += omp2gpu_max(omp2gpu_length(results), 0);
    }
    if (direction == OMP2GPU_TO_DEVICE && block && block->host_writer) {
        block->host_writer->bytes_sent += bytes;
    }
    if (omp2gpu_settings()->profile) {
        traffic_of(site, block ? block->name : "(results)")->bytes[direction] += bytes;
    }
}

void omp2gpu_count_fallback(omp2gpu_site site, const char *reason) {
    omp2gpu_totals.host_fallbacks++;
    OMP2GPU_EACH(known, reasons) {
        if (strcmp(*known, reason) == 0) {
            return;
        }
    }
    OMP2GPU_PUSH(reasons, omp2gpu_copy_text(reason));
    omp2gpu_warn("%s:%d: the loop runs on the CPU: %s", site.file, site.line, reason);
}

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
    const traffic *a = left, *b = right;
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
    OMP2GPU_SORT(loops, slowest_first);
    OMP2GPU_EACH(loop, loops) {
        fprintf(stderr, "%14.3f %14ld %14ld", 1e3 * (*loop)->device_seconds, (*loop)->device_runs,
                (*loop)->host_runs);
        end_row((*loop)->site);
    }
    fprintf(stderr, "%14s %14s %14s  %s\n", "bytes up", "bytes down", "array", "needed by");
    OMP2GPU_SORT(traffics, largest_first);
    OMP2GPU_EACH(row, traffics) {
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
