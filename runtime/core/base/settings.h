/* The environment variables, read once.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_SETTINGS_H
#define OMP2GPU_SETTINGS_H

#include "support.h"

typedef struct {
    enum { OMP2GPU_OFFLOAD_AUTO, OMP2GPU_OFFLOAD_ALWAYS, OMP2GPU_OFFLOAD_NEVER } offload;
    bool profile;
    /* For a profile or a trace, every kernel and copy is waited for and timed. */
    bool measures;
    /* A profiler that takes NVTX ranges is attached. */
    bool marks_ranges;
    /* No tuned kernel may run. */
    bool is_plain;
    /* The device layer may batch launches, make them early, and watch for results by itself. */
    bool pipelines;
    /* OMP_WAIT_POLICY asks threads to sleep while they wait. */
    bool waits_passively;
    /* OMP2GPU_CHOICE, or -1 if candidates are timed. */
    long pinned_choice;
    /* Null when unset, or for the cache when it is off. */
    const char *device, *stats_file, *trace_file, *cache_folder;
    /* The user has named that folder. */
    bool is_cache_chosen;
    /* OMP2GPU_DEVICE as a number, or -1. */
    long device_index;
    /* This process among those of its MPI job, and of its node. Both are 0 without MPI. */
    long rank, local_rank;
} omp2gpu_environment;

const omp2gpu_environment *omp2gpu_settings(void);

/* Whether OMP2GPU_DEVICE, if set, means the device with this index, type and name. */
bool omp2gpu_device_is_wanted(long index, const char *type, const char *name);

/* What `omp2gpu verify` asks for. */
typedef struct {
    /* Null unless something is asked for. All ranks append to it. */
    const char *file;
    double tolerance;
    bool every_run;
    /* If not 0, no kernels are compared, and stale numbers are poisoned with this sign. */
    int poison;
    /* Their names, each followed by a tab. It is empty for all. */
    const char *poisoned_arrays;
} omp2gpu_request;

const omp2gpu_request *omp2gpu_verify_request(void);

#endif
