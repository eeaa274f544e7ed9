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
} omp2gpu_member;

typedef struct omp2gpu_meeting {
    OMP2GPU_LIST(omp2gpu_member) members;
    atomic_size_t arrived;
    int answer;
} omp2gpu_meeting;

/* The meeting that this thread leads, or null. */
extern _Thread_local const omp2gpu_meeting *omp2gpu_led_meeting;

/* Why this thread cannot launch now, while others may be using the same memory; or null. */
const char *omp2gpu_team_problem(void);

#endif
