/* What the threads of a team bring to a loop.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_MEETING_H
#define OMP2GPU_MEETING_H

#include "../base/support.h"

#include "../../omp2gpu_team.h"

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

#endif
