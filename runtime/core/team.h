/* Launches from inside a team of threads.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_TEAM_H
#define OMP2GPU_TEAM_H

#include "support.h"

#include "../omp2gpu_team.h"

/* What a thread has brought to a meeting. */
typedef struct {
    const omp2gpu_input *inputs;
    size_t count;
    /* Why its iterations cannot run on a device, or null. */
    const char *problem;
} omp2gpu_attendee;

typedef struct omp2gpu_meeting {
    OMP2GPU_LIST(omp2gpu_attendee) members;
    atomic_size_t arrived;
    int answer;
} omp2gpu_meeting;

/* The meeting that this thread leads, or null. */
extern _Thread_local const omp2gpu_meeting *omp2gpu_led_meeting;

/* The program starts threads, or code outside the input calls in and might do so from several. This
 * is set before any team meets. */
extern atomic_bool omp2gpu_teams_may_overlap;

/* What stands for the loop at which this thread's team has met; or null. It is given only once. */
const void *omp2gpu_team_loop_key(void);

/* Makes teams meet at their next loop. No other thread of the program may be at work. */
void omp2gpu_team_stop_passing(void);

/* Why this thread cannot launch now, while others may be using the same memory; or null. */
const char *omp2gpu_team_problem(void);

#endif
