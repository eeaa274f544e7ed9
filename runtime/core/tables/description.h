/* The launch in progress. There is only one, since the lock is held from its beginning to its end.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_DESCRIPTION_H
#define OMP2GPU_DESCRIPTION_H

#include "../base/device.h"
#include "../coherence/accounts.h"
#include "../coherence/block.h"
#include "../memory/pool.h"

/* A range that is not empty, relative to a pointer. */
typedef struct {
    omp2gpu_range range;
    int access;
    bool sure;
    /* The set that the pointers in the range belong to, or null if it holds data. */
    omp2gpu_array *to;
} omp2gpu_use;

typedef enum { OMP2GPU_ONE_POINTER, OMP2GPU_POINTER_SET, OMP2GPU_SCRATCH } omp2gpu_role;

/* Scratch is laid out in this order, so that one copy or fill serves all of a kind. */
typedef enum { OMP2GPU_RESULT, OMP2GPU_ZEROED, OMP2GPU_UNDEFINED } omp2gpu_contents;

struct omp2gpu_array {
    omp2gpu_launch *launch;
    size_t index;
    omp2gpu_role role;
    const char *name;
    /* For a result, where it goes. */
    long pointer;
    bool shifted, far_below, may_be_end, is_raw, is_per_thread, has_escaped;
    /* The bytes of one element, in which its launcher counts. */
    long element_size;
    OMP2GPU_LIST(omp2gpu_use) uses;

    /* Relative to the pointer: what omp2gpu_extent promised, and the hulls of the uses. */
    omp2gpu_span extent, sure, bounded;
    bool has_extent, has_unbounded;

    /* For a set: about how many pointers it has at most. */
    double rows;

    /* Where a single pointer was found: its block, if any, and the part that it may reach. */
    omp2gpu_block *block;
    omp2gpu_span window;
    /* The kinds of access for which its needs are all of that part. */
    int taken_whole;

    omp2gpu_contents contents;
    long bytes;

    /* What kernels receive, once the launch is acquired. */
    void *buffer;
    long offset;
    /* The last launch in which a kernel did. */
    unsigned long passed_in;
};

/* An access to bytes of a block. */
typedef struct {
    omp2gpu_block *block;
    omp2gpu_shape shape;
    int access;
} omp2gpu_need;

typedef OMP2GPU_LIST(omp2gpu_need) omp2gpu_needs;

typedef struct {
    omp2gpu_array *to, *from;
} omp2gpu_array_copy;

struct omp2gpu_launch {
    unsigned long serial;
    omp2gpu_loop_state *loop;
    double work, started;
    /* How many threads of its largest grid have work, or 0 if it has no grid. */
    long threads;
    /* The seconds that its kernels may take, or 0, and whether they took more; see deadline.c. */
    double deadline;
    bool is_late;
    /* It may still be declined once it is acquired, if the device refuses a kernel. */
    bool declined, acquired, has_run;
    /* Its loop has no pragma; see serial.c. */
    bool is_serial;
    /* It stands for several loops, which also have launchers of their own. */
    bool is_fused;
    /* Its results stay on the device for another launch; see pending.c. */
    bool is_followed;
    /* The operations of a serial kernel that has only one thread, or 0. */
    double sequential_work;
    /* All the work of such a loop, if many threads share it. */
    double spread_work;
    /* Such a loop may stop before the ends of its ranges, so that those need not exist. */
    bool looks_ahead;
    /* It has begun an interval of timing.c. */
    bool is_timed;
    /* The loop runs on the CPU as well, to be compared with its kernels. */
    bool verified;
    /* A value that the description depends on could not be read. */
    bool incomplete;
    /* Its kernels may be dropped after they have run, so the host keeps what they overwrite. */
    bool may_give_up;
    /* The loop has statements for the host, which may use any memory. */
    bool has_undescribed_code;
    /* Empty if declining was a choice. */
    char reason[512];

    /* The records beyond `array_count` are kept for later launches. */
    OMP2GPU_LIST(omp2gpu_array *) arrays;
    size_t array_count;

    /* What omp2gpu_only_copies has said, and whether they have been made without a kernel. */
    OMP2GPU_LIST(omp2gpu_array_copy) copies;
    bool is_exchanged;

    /* Worked out by omp2gpu_resolve. */
    bool resolved;
    /* An earlier launch had the same needs, and they are still met; see repeats.h. */
    bool is_repeated;
    omp2gpu_needs needs;
    OMP2GPU_LIST(omp2gpu_block *) temporaries;
    struct omp2gpu_reachable *reachable;

    /* Whether it has asked for scratch or results, and for how many blocks' partial results. */
    bool has_scratch;
    long partial_count;
    OMP2GPU_LIST(omp2gpu_buffer) scratch;
};

extern omp2gpu_launch omp2gpu_only_launch;

#define OMP2GPU_EACH_ARRAY(array, launch)                                                         \
    for (omp2gpu_array * array, **array##_cursor = (launch)->arrays.at;                           \
         (launch)->array_count && array##_cursor < (launch)->arrays.at + (launch)->array_count && \
         (array = *array##_cursor);                                                               \
         array##_cursor++)

omp2gpu_array *omp2gpu_new_array(omp2gpu_launch *launch, omp2gpu_role role, const char *name);

static inline bool omp2gpu_is_written(const omp2gpu_array *array) {
    OMP2GPU_EACH(use, array->uses) {
        if (use->access & OMP2GPU_OVERWRITE) {
            return true;
        }
    }
    return false;
}

#endif
