/* Launches from inside a team of threads.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_TEAM_H
#define OMP2GPU_TEAM_H

#include "../launch/meeting.h"

/* What stands for the loop at which this thread's team has met; or null. It is given only once. */
const void *omp2gpu_team_loop_key(void);

/* Makes teams meet at their next loop. No other thread of the program may be at work. */
void omp2gpu_team_stop_passing(void);

/* Why this thread cannot launch now, while others may be using the same memory; or null. */
const char *omp2gpu_team_problem(void);

/* The chunk size of a static schedule that divides `trips` iterations as `schedule(runtime)` may. */
long omp2gpu_runtime_chunk(long trips);

/* For a run that is left to the CPU for a reason. */
void omp2gpu_team_note_fallback(omp2gpu_launch *launch);

/* The fallbacks that omp2gpu_is_nested_again has let pass. */
extern atomic_long omp2gpu_nested_runs;

#endif
