/* Under OMP2GPU_OFFLOAD=auto, times the whole program with the device and without it. During a
 * *pause* all data is on the host and every loop runs on the CPU. A *trial* is the time between two
 * pauses, in which choice.c places each loop. Everything here needs the lock, except where noted.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_TIMING_H
#define OMP2GPU_TIMING_H

#include "../tables/description.h"

/* The program has reached the loop that `key` stands for, and no other thread of it is at work. */
void omp2gpu_timing_arrive(const void *key, omp2gpu_launch *launch);

/* The same for a loop that a team passes during a pause. Its first thread calls it, without the lock. */
void omp2gpu_timing_pass(const void *key);

/* Whether the launch, whose work is now known, may use the device. This may end a pause. */
bool omp2gpu_timing_admits(omp2gpu_launch *launch);

/* Whether the program has run long enough to afford a table of so many rows. If not, it pauses. */
bool omp2gpu_timing_admits_rows(omp2gpu_launch *launch, double rows);

/* Drops all that the device holds, and pauses until the launch's late kernels have ended. */
void omp2gpu_timing_pause_for(omp2gpu_launch *launch);

/* The launch's data is on the host, and its loop runs there next. */
void omp2gpu_timing_begin_host_run(omp2gpu_launch *launch);

/* The seconds since the program reached its first loop. */
double omp2gpu_timing_elapsed(void);

/* These enclose the part of a launch that uses the device. */
void omp2gpu_timing_begin_run(omp2gpu_launch *launch);
void omp2gpu_timing_end_run(omp2gpu_launch *launch);

void omp2gpu_timing_note_copies(omp2gpu_site site, double seconds);

/* How many loops a team may pass before it asks again. */
long omp2gpu_timing_passes(void);

/* Warns if the program has mostly paused because the device was slower. */
void omp2gpu_timing_report(void);

/* A line of OMP2GPU_PROFILE. */
void omp2gpu_timing_write_profile(void);

#endif
