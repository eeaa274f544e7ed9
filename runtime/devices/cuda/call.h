/* A kernel's launch as a record, which can be kept, compared and made later.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_CUDA_CALL_H
#define OMP2GPU_CUDA_CALL_H

#include "driver.h"

typedef struct {
    const omp2gpu_entry *entry;
    /* It waits for the kernel before it by itself, so it may be started while that one ends. */
    bool overlaps;
    /* The driver has accepted blocks of this many threads. */
    unsigned accepted_threads;
    /* Rises when the program does other things after launching it, and falls when not. */
    int absences;
    /* The number of its last launch among all, and how far that was from the one before. */
    long last_launch, period;
} omp2gpu_cuda_kernel;

typedef struct {
    omp2gpu_cuda_kernel *kernel;
    dim3 groups, group;
    bool reports;
    /* A hash of the kernel and its pointers, which recurs in each step of a time loop. */
    uint64_t place;
    /* The arguments, padded with zeros, and the word at which each starts. The gate is the first. */
    OMP2GPU_LIST(uint64_t) words;
    OMP2GPU_LIST(size_t) starts;
} omp2gpu_call;

static inline uint64_t omp2gpu_mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
    return hash ^ hash >> 29;
}

/* These reuse the memory of the record that they set. */
void omp2gpu_call_record(omp2gpu_call *call, omp2gpu_cuda_kernel *kernel, const omp2gpu_grid *grid,
                         const omp2gpu_device_arg *args, size_t count);
void omp2gpu_call_copy(omp2gpu_call *to, const omp2gpu_call *from);
void omp2gpu_call_delete(omp2gpu_call *call);

bool omp2gpu_calls_are_equal(const omp2gpu_call *a, const omp2gpu_call *b);

/* Moves the arguments that may come late out of a call, in their order. */
void omp2gpu_call_take_late(omp2gpu_call *call, uint64_t *late);

/* Whether the driver is sure to accept it, so that it may be put off. */
bool omp2gpu_call_is_accepted(const omp2gpu_call *call);

/* Points one element of `values` at each argument. */
void **omp2gpu_call_arguments(const omp2gpu_call *call, void **values);

const char *omp2gpu_call_start(const omp2gpu_call *call);

#endif
