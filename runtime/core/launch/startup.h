/* Opening the device and preparing modules, in the background.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_STARTUP_H
#define OMP2GPU_STARTUP_H

#include "../base/device.h"
#include "../base/threads.h"

void omp2gpu_add_module(omp2gpu_module *module);

/* Begins the start-up, if it has not begun. Under `auto` nothing else does. */
void omp2gpu_open_device(void);

/* The program has an allocation of this size. With much data it is likely to want the device. */
void omp2gpu_note_size(long bytes);

bool omp2gpu_is_opening(void);
/* Also if that has failed. */
bool omp2gpu_has_opened(void);

/* These wait only for a start-up that has begun. After the last, none will. */
#define OMP2GPU_FOREVER (1L << 40)
void omp2gpu_await_opening(long ms);
void omp2gpu_end_opening(void);

/* Begins the start-up and waits for it, and says why there is no device, if so. */
const char *omp2gpu_await_device(void);

typedef struct {
    void *handle;
    long max_threads;
    /* Why the device does not run it. */
    const char *problem;
} omp2gpu_loaded_kernel;

/* Sets the kernel's `state` to an omp2gpu_loaded_kernel. It needs the lock. */
const char *omp2gpu_load_kernel(omp2gpu_kernel *kernel);

/* What that has taken so far. It may build the kernel. */
extern double omp2gpu_loading_seconds;

/* Waits until a module is prepared. Returns what keeps its loops on the CPU, if anything. */
const char *omp2gpu_await_module(omp2gpu_module *module);

#endif
