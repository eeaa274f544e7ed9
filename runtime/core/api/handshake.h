/* How the only team of a process meets without a barrier.
 *
 * Each thread announces itself in a cache line of its own. The leader waits for them all, launches,
 * and then publishes the answer that they wait for.
 *
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_HANDSHAKE_H
#define OMP2GPU_HANDSHAKE_H

#include "../launch/meeting.h"

#define OMP2GPU_MOST_TO_SHAKE_HANDS 1024

/* The leader returns once all have arrived, and the others once it has answered. */
omp2gpu_meeting *omp2gpu_handshake(int number, size_t threads, omp2gpu_attendee attendee);

bool omp2gpu_is_handshake(const omp2gpu_meeting *meeting);
void omp2gpu_end_handshake(void);

#endif
