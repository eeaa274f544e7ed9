/* Records times and events. api/report.c writes them.
 * SPDX-License-Identifier: 0BSD
 */
#include "profile.h"

#include <stdio.h>

#include "../base/device.h"
#include "../base/lines.h"
#include "../base/settings.h"

enum { MOST_EVENTS = 1 << 20 };

omp2gpu_traffic_list omp2gpu_traffics;
omp2gpu_event_list omp2gpu_events;

static struct {
    long number, bytes;
    double start;
} batch;

omp2gpu_site omp2gpu_original(omp2gpu_site site) {
    OMP2GPU_EACH(loop, omp2gpu_loops) {
        if ((*loop)->site.file == site.file) {
            return site;
        }
    }
    return omp2gpu_original_of_call(site);
}

static void record(omp2gpu_event event) {
    if (!omp2gpu_settings()->trace_file || omp2gpu_events.count == MOST_EVENTS) {
        return;
    }
    OMP2GPU_PUSH(omp2gpu_events, event);
    if (omp2gpu_events.count == MOST_EVENTS) {
        omp2gpu_warn("OMP2GPU_TRACE: only the first %d events are kept", MOST_EVENTS);
    }
}

void omp2gpu_record_run(omp2gpu_activity activity, omp2gpu_site site, double start) {
    record((omp2gpu_event){activity, site, NULL, 0, start, omp2gpu_seconds() - start});
}

static omp2gpu_traffic *traffic_of(omp2gpu_site site, const char *array) {
    OMP2GPU_EACH(known, omp2gpu_traffics) {
        if (known->site.line == site.line && strcmp(known->array, array) == 0 &&
            strcmp(known->site.file, site.file) == 0) {
            return known;
        }
    }
    OMP2GPU_PUSH(omp2gpu_traffics, (omp2gpu_traffic){.site = site, .array = array});
    return &omp2gpu_traffics.at[omp2gpu_traffics.count - 1];
}

void omp2gpu_batch_begin(omp2gpu_site site, omp2gpu_direction direction) {
    omp2gpu_range_begin(direction == OMP2GPU_TO_HOST ? "download for" : "upload for", site);
    if (omp2gpu_settings()->measures) {
        batch.number++;
        batch.bytes = 0;
        batch.start = omp2gpu_seconds();
    }
}

void omp2gpu_batch_add(omp2gpu_site site, omp2gpu_direction direction, const char *array, long bytes) {
    if (!omp2gpu_settings()->measures) {
        return;
    }
    omp2gpu_traffic *traffic = traffic_of(site, array);
    if (traffic->batch != batch.number) {
        traffic->batch = batch.number;
        traffic->batch_bytes = 0;
        traffic->copies++;
    }
    traffic->bytes[direction] += bytes;
    traffic->batch_bytes += bytes;
    batch.bytes += bytes;
}

void omp2gpu_batch_end(omp2gpu_direction direction) {
    omp2gpu_range_end();
    if (!omp2gpu_settings()->measures) {
        return;
    }
    omp2gpu_activity activity = direction == OMP2GPU_TO_HOST ? OMP2GPU_DOWNLOAD : OMP2GPU_UPLOAD;
    double start = batch.start, seconds = omp2gpu_seconds() - start;
    OMP2GPU_EACH(traffic, omp2gpu_traffics) {
        if (traffic->batch == batch.number && traffic->batch_bytes > 0) {
            double share = seconds * (double)traffic->batch_bytes / (double)batch.bytes;
            traffic->seconds += share;
            record((omp2gpu_event){activity, traffic->site, traffic->array, traffic->batch_bytes, start, share});
            start += share;
        }
    }
    batch.number++;
}

/* For the device layers that have no profiler to tell. */
__attribute__((weak)) void omp2gpu_device_mark(const char *name) { (void)name; }

void omp2gpu_range_begin(const char *what, omp2gpu_site site) {
    if (omp2gpu_settings()->marks_ranges) {
        char name[256];
        site = omp2gpu_original(site);
        snprintf(name, sizeof name, site.line ? "%s %s:%d" : "%s %s", what, site.file, site.line);
        omp2gpu_device_mark(name);
    }
}

void omp2gpu_range_end(void) {
    if (omp2gpu_settings()->marks_ranges) {
        omp2gpu_device_mark(NULL);
    }
}
