/* The threads that are not the program's: the runtime's and the driver's.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_THREADS_H
#define OMP2GPU_THREADS_H

#include "support.h"

#include <pthread.h>

/* Such a thread takes none of the program's signals, and does not keep the process alive. */
extern _Thread_local bool omp2gpu_thread_is_own;

typedef int omp2gpu_thread_creator(pthread_t *thread, const pthread_attr_t *attributes,
                                   void *(*work)(void *), void *argument);

/* Starts one through `create`, which is pthread_create. */
int omp2gpu_create_own_thread(omp2gpu_thread_creator *create, pthread_t *thread,
                              const pthread_attr_t *attributes, void *(*work)(void *),
                              void *argument);

/* Starts a detached one. */
bool omp2gpu_spawn(void *(*work)(void *));

/* Called once, before any of them starts. */
void omp2gpu_watch_main_thread(void);

/* This process was forked from the one that owns the device. */
extern bool omp2gpu_is_child;

/* The environment as it was at the start. The program may change its own while the driver reads. */
extern char **omp2gpu_first_environment;

bool omp2gpu_has_started(void);

#endif
