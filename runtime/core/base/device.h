/* The primitives that a device layer supplies.
 *
 * Work runs in the order in which it was submitted, at the latest when it is awaited. Functions that
 * return a text return NULL for success. Calls are serialised, except that
 * omp2gpu_device_load_module may overlap with others.
 *
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_DEVICE_H
#define OMP2GPU_DEVICE_H

#include "support.h"

#define OMP2GPU_MAILBOX_BYTES 512

typedef struct {
    char name[256];
    bool is_gpu;
    /* The threads of a warp can pass one another values. */
    bool has_lanes;
    /* They can do so only all at once, so a row has a whole warp or one thread. */
    bool shuffles_whole_warps;
    /* After a fence, a group's stores can be read by another group of the same kernel. */
    bool is_coherent;
    /* It has omp2gpu_device_move_boxes. That may become so once a kernel has been loaded. */
    bool moves_boxes;
    /* Optional: host memory in which kernels can store results, and the buffer that they are given
     * for it. And a buffer that begins with a zeroed int, for them to count their blocks. */
    void *mailbox, *mailbox_buffer, *block_counter;
    long memory_bytes;
    int compute_units, warp;
    long max_group[3], max_groups[3];
} omp2gpu_device_facts;

/* Valid once the device is open. */
extern omp2gpu_device_facts omp2gpu_facts;

const char *omp2gpu_limit_problem(const char *what, size_t bytes, size_t limit);

/* Opens the device that omp2gpu_settings asks for. */
const char *omp2gpu_device_open(omp2gpu_device_facts *facts);

/* These and omp2gpu_device_launch fail, and do no harm, for what exceeds the device's limits. */
const char *omp2gpu_device_load_module(const omp2gpu_module *module, void **program);
const char *omp2gpu_device_load_kernel(void *program, const char *name, void **kernel,
                                       long *max_threads);

const char *omp2gpu_device_allocate(long bytes, void **buffer);
void omp2gpu_device_release(void *buffer);
/* The address at which kernels see a buffer. Asked only for modules that load pointers. */
const char *omp2gpu_device_address(void *buffer, uint64_t *address);

/* Host memory for copies, which lasts as long as the program. */
const char *omp2gpu_device_pin(long bytes, void **memory);

/* `rows` runs of `bytes` in a buffer, `pitch` apart. In pinned memory they lie back to back. */
typedef struct {
    void *buffer;
    long offset, bytes, rows, pitch;
} omp2gpu_rectangle;

/* These do not wait. */
const char *omp2gpu_device_write(omp2gpu_rectangle to, const void *pinned);
const char *omp2gpu_device_read(omp2gpu_rectangle from, void *pinned);
const char *omp2gpu_device_fill(void *buffer, long offset, long bytes, unsigned char value);
/* The two ranges do not overlap. */
const char *omp2gpu_device_copy(void *to, long to_offset, void *from, long from_offset, long bytes);

/* Optional: copies the same boxes of two buffers, or swaps them. No two of them overlap. */
enum { OMP2GPU_MOST_BOXES = 4 };
__attribute__((weak)) const char *omp2gpu_device_move_boxes(void *to, void *from, const omp2gpu_range *boxes,
                                                            int count, bool swaps);

/* A value, or if `bytes` is 0 the pointer `offset` bytes from a buffer, which may be null. */
typedef struct {
    const void *value;
    size_t bytes;
    void *buffer;
    long offset;
} omp2gpu_device_arg;

const char *omp2gpu_device_launch(void *kernel, const omp2gpu_grid *grid,
                                  const omp2gpu_device_arg *args, size_t count);

/* Optional: says about how many operations the next kernel has. */
void omp2gpu_device_expect(double work);

/* Optional: starts all work that is being held back, since the host is about to watch the mailbox. */
void omp2gpu_device_flush(void);

/* Optional: opens a range in the vendor's profiler, or closes the last one if `name` is null. */
void omp2gpu_device_mark(const char *name);

/* Awaiting a fence waits for the work that was submitted before it was last set. */
#define OMP2GPU_FENCES 4
const char *omp2gpu_device_set_fence(int fence);
const char *omp2gpu_device_await_fence(int fence);
/* Optional: whether awaiting it would return at once, also with an error. */
__attribute__((weak)) bool omp2gpu_device_has_passed(int fence);
const char *omp2gpu_device_finish(void);

#endif
