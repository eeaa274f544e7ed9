/* The cost model: what the runtime assumes of a device, beyond the record `omp2gpu_facts`. The
 * figures were found on H100 and H200 cards. On any GPU, tuning.c tries the shapes near them.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_MODEL_H
#define OMP2GPU_MODEL_H

#include "../base/device.h"

enum {
    RESIDENT_GROUPS_PER_UNIT = 8,
    /* Of those that use all the memory that a group may. */
    RESIDENT_FULL_GROUPS = 6,
    /* Of those that use many registers. */
    RESIDENT_BUSY_GROUPS = 4,
    /* Rows and planes that share a group share its cache. */
    WIDEST_OF_SEVERAL_ROWS = 128,
    PLANES_OF_A_GROUP = 4,
    SMALLEST_SPREAD_GROUP = 64,
    /* Iterations for each lane: along a row, and merely to fill the device. */
    LEAST_PER_LANE = 3,
    LEAST_TO_SHARE = 32,
    WAVES_OF_FREE_LANES = 8,
    /* The most threads that a block per iteration replaces merely to fill the device, and if its phases are short. */
    FEW_THREADS = 4096,
    VERY_FEW_THREADS = 256,
    SHORTEST_PHASE = 8,
    /* Where blocks are many, each of their threads adds this much before they combine their sums. */
    LEAST_PER_REDUCING_THREAD = 8,
    /* Blocks that start as others end keep a device busier than one round of them. */
    ROUNDS_OF_BLOCKS = 4,
    /* Each block of the plane for long rows should find few of them. */
    ROUNDS_OF_BINNING_BLOCKS = 4,
    /* The iterations in a slice of a long sum, and the slices that one block can add up quickly. */
    SHORTEST_SLICE = 8,
    MOST_SLICES = 16384,
    /* A kernel with more is limited by its memory, however few its operations. */
    ROUNDS_OF_BRIEF_BLOCKS = 6,
    CPU_GROUP = 64,
    CPU_ROW = 16,
    CPU_GROUPS_PER_UNIT = 64
};

/* The ways in which a grid may depart from the model's, as bits. */
enum {
    OMP2GPU_FEWER_LANES = 1,
    OMP2GPU_MORE_LANES = 2,
    OMP2GPU_MORE_BLOCKS = 4,
    OMP2GPU_FEWER_BLOCKS = 8,
    OMP2GPU_SMALL_BLOCKS = 16,
    OMP2GPU_NARROW_BLOCKS = 32,
    /* One more step, if the first has paid. */
    OMP2GPU_FURTHER_LANES = 64,
    OMP2GPU_VARIATIONS = 7
};

static inline long power_at_most(long limit) {
    return 1L << (63 - __builtin_clzl((unsigned long)omp2gpu_max(limit, 1)));
}

/* Loads a kernel, and finds how many threads its blocks may have. Fewer than `least` is a problem. */
const char *omp2gpu_threads_allowed(omp2gpu_kernel *kernel, int least, long *threads);

/* Whether a grid can have so many threads along each axis. */
bool omp2gpu_grid_covers(const long wanted[3]);

/* Whether further variations would give a kernel another grid. */
bool omp2gpu_grid_varies(omp2gpu_kernel *kernel, omp2gpu_config config, int variations);

#endif
