/* What OMP2GPU_PROFILE and OMP2GPU_TRACE record, and the ranges for a vendor's profiler. It needs
 * the lock.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_PROFILE_H
#define OMP2GPU_PROFILE_H

#include "accounts.h"

/* The copies of one array that one line has needed. */
typedef struct {
    omp2gpu_site site;
    const char *array;
    /* By direction. */
    long bytes[2];
    long copies;
    double seconds;
    /* The last batch that it was part of, and its bytes in that. */
    long batch, batch_bytes;
} omp2gpu_traffic;

typedef enum { OMP2GPU_KERNEL, OMP2GPU_UPLOAD, OMP2GPU_DOWNLOAD, OMP2GPU_CPU_RUN } omp2gpu_activity;

typedef struct {
    omp2gpu_activity activity;
    omp2gpu_site site;
    /* For a copy. */
    const char *array;
    long bytes;
    double start, seconds;
} omp2gpu_event;

typedef OMP2GPU_LIST(omp2gpu_traffic) omp2gpu_traffic_list;
typedef OMP2GPU_LIST(omp2gpu_event) omp2gpu_event_list;
extern omp2gpu_traffic_list omp2gpu_traffics;
extern omp2gpu_event_list omp2gpu_events;

/* Copies are timed in batches, and an array's share of the time follows its bytes. */
void omp2gpu_batch_begin(omp2gpu_site site, omp2gpu_direction direction);
void omp2gpu_batch_add(omp2gpu_site site, omp2gpu_direction direction, const char *array, long bytes);
void omp2gpu_batch_end(omp2gpu_direction direction);

/* A loop's run, which ends now. */
void omp2gpu_record_run(omp2gpu_activity activity, omp2gpu_site site, double start);

/* These nest, and do nothing unless a vendor's profiler is attached. */
void omp2gpu_range_begin(const char *what, omp2gpu_site site);
void omp2gpu_range_end(void);

/* A loop's site as it is, and a host call's with the line of the original. */
omp2gpu_site omp2gpu_original(omp2gpu_site site);

#endif
