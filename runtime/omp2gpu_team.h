/* What launchers call to stand in for a team of threads.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_TEAM_API_H
#define OMP2GPU_TEAM_API_H

#include "omp2gpu_launch.h"

/* A parameter of a launcher of which every thread has its own copy. */
typedef struct {
    const char *name;
    void *value;
    size_t bytes;
    enum {
        /* All threads must pass the same value, or the loop runs on the CPU. */
        OMP2GPU_INPUT_UNIFORM,
        /* The pointers may differ, if what is read through them does not. */
        OMP2GPU_INPUT_POINTER,
        OMP2GPU_INPUT_VARYING,
        /* Each thread must pass its number. */
        OMP2GPU_INPUT_THREAD_NUMBER
    } kind;
} omp2gpu_input;

#define OMP2GPU_UNIFORM(name) {#name, &(name), sizeof(name), OMP2GPU_INPUT_UNIFORM}
#define OMP2GPU_POINTER(name) {#name, &(name), sizeof(name), OMP2GPU_INPUT_POINTER}
#define OMP2GPU_VARYING(name) {#name, &(name), sizeof(name), OMP2GPU_INPUT_VARYING}
#define OMP2GPU_THREAD_NUMBER(name) {#name, &(name), sizeof(name), OMP2GPU_INPUT_THREAD_NUMBER}

/* A worksharing loop is reached by a whole team. Every thread calls omp2gpu_team_meet, the one
 * for which `leads` is set launches, and omp2gpu_team_agree gives its result to them all. */
typedef struct {
    int leads;
    struct omp2gpu_meeting *meeting; /* the runtime's */
} omp2gpu_team;

/* Unless the team `may_have_tasks`, which only a barrier would finish, it meets without one. */
omp2gpu_team omp2gpu_team_meet(const omp2gpu_input *inputs, size_t count, int may_have_tasks);
int omp2gpu_team_agree(omp2gpu_team team, int launched);

/* The size of the current team, and of one that would start here. `wanted` is 0 for the default. */
int omp2gpu_team_size(void);
int omp2gpu_next_team_size(long wanted);

/* Whether the loop is reached inside another parallel region, as one has been before, and the host has
 * all data. It can then run there at once, so that the threads do not queue for the runtime's lock. */
int omp2gpu_is_nested_again(void);

/* Promises, for this thread's next launch, that the rest of its team only waits. */
void omp2gpu_team_is_idle(void);

/* Leaves a loop whose iterations may depend on one another to the CPU, since its team of one thread
 * runs them in order. It counts as a fallback unless a clause has asked for one thread. */
void omp2gpu_decline_alone(omp2gpu_launch *launch, int is_by_clause);

/* Whether `schedule(runtime)` leaves open which iterations follow one another on a thread. */
int omp2gpu_schedule_is_open(int is_size_known);

/* The leader calls this with its own range, whose parts are inputs; `step` is null for 1. If the
 * threads' ranges make up one, it gives that and returns 1. Otherwise it brings all data to the
 * host and returns 0. */
int omp2gpu_team_join_chunks(omp2gpu_loop *loop, long *first, long *bound, long *step,
                             int includes_bound);

/* A thread's iterations under a static schedule: `count` of them from number `first` on, in runs
 * of `chunk` that start `period` apart. */
typedef struct {
    long first, count, chunk, period;
} omp2gpu_share;

/* As gcc and clang divide `trips` iterations. `chunk` is 0 if the schedule has none. If the runtime
 * schedule is asked for and is dynamic or guided, the first thread gets them all. */
#define OMP2GPU_RUNTIME_SCHEDULE (-__LONG_MAX__ - 1)
omp2gpu_share omp2gpu_static_share(long trips, long chunk, int thread, int threads);

/* Where it shows which thread runs an iteration, one launch has kernels for each thread's share.
 * omp2gpu_next_share gives the leader's inputs that thread's values. The launcher then describes
 * the share's memory and queues its kernels. omp2gpu_run_shares acquires the memory of all, runs
 * the kernels in turn, and returns what omp2gpu_end does; or 0, and then none has run. */
void omp2gpu_next_share(omp2gpu_launch *launch, int thread);
void omp2gpu_queue_run(omp2gpu_kernel *kernel, omp2gpu_grid grid, const omp2gpu_arg *args,
                       size_t count);
int omp2gpu_run_shares(omp2gpu_launch *launch);

#define OMP2GPU_QUEUE(kernel, grid, ...)                                \
    omp2gpu_queue_run(kernel, grid, (const omp2gpu_arg[]){__VA_ARGS__}, \
                      sizeof((const omp2gpu_arg[]){__VA_ARGS__}) / sizeof(omp2gpu_arg))

#endif
