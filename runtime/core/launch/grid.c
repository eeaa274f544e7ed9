/* The shape of a kernel's groups, and how many of them run.
 * SPDX-License-Identifier: 0BSD
 */
#include "../base/settings.h"
#include "../tables/description.h"
#include "../tables/reachable.h"
#include "resolve.h"
#include "startup.h"

/* A CPU gains nothing from shared memory, and PoCL 3.1 miscompiles some loops that hold barriers.
 * Tests define this as 1, to run such kernels without a GPU. */
#ifndef OMP2GPU_GROUPS_ON_CPU
#define OMP2GPU_GROUPS_ON_CPU 0
#endif

enum {
    RESIDENT_GROUPS_PER_UNIT = 8,
    /* Of those that use all the memory that a group may. */
    RESIDENT_FULL_GROUPS = 6,
    /* Rows and planes that share a group share its cache. */
    WIDEST_OF_SEVERAL_ROWS = 128,
    PLANES_OF_A_GROUP = 4,
    SMALLEST_SPREAD_GROUP = 64,
    /* Iterations for each lane: along a row, and merely to fill the device. */
    LEAST_PER_LANE = 3,
    LEAST_TO_SHARE = 32,
    WAVES_OF_FREE_LANES = 8,
    /* The most threads that a block per iteration replaces merely to fill the device, and if they are mostly idle. */
    FEW_THREADS = 4096,
    VERY_FEW_THREADS = 256,
    SHORTEST_PHASE = 8,
    /* Blocks that start as others end keep a device busier than one round of them. */
    ROUNDS_OF_BLOCKS = 4,
    CPU_GROUP = 64,
    CPU_ROW = 16,
    CPU_GROUPS_PER_UNIT = 64
};

/* Kernels count a small multiple of the threads along one axis, and the groups, in an int. */
static const long most_threads_per_axis = 1L << 26, most_groups_in_all = 1L << 30;

typedef struct {
    long wanted[3], group[3], groups[3];
} layout;

static long product(const long *axes) { return axes[0] * axes[1] * axes[2]; }
static long pieces(long count, long unit) { return (count - 1) / unit + 1; }

static long power_at_most(long limit) {
    return 1L << (63 - __builtin_clzl((unsigned long)omp2gpu_max(limit, 1)));
}

static long power_covering(long count, long limit) {
    return count >= limit ? limit : power_at_most(2 * count - 1);
}

/* As wide as leaves at most an eighth of the threads idle. */
static long width_for(const long *wanted, long threads) {
    /* One thread is the serial loop, which a failed check of independence asks for. */
    if (wanted[0] == 1) {
        return 1;
    }
    if (wanted[1] == 1 && wanted[2] == 1) {
        return threads;
    }
    if (!omp2gpu_facts.is_gpu) {
        return omp2gpu_min(CPU_ROW, threads);
    }
    bool has_rows = wanted[1] > 3 || wanted[2] > 3;
    long width = power_covering(wanted[0],
                                has_rows ? omp2gpu_min(WIDEST_OF_SEVERAL_ROWS, threads) : threads);
    while (width > omp2gpu_facts.warp && (width - wanted[0] % width) % width > wanted[0] / 8) {
        width /= 2;
    }
    return width;
}

static void count_groups(layout *grid) {
    for (int axis = 0; axis < 3; axis++) {
        long most =
            omp2gpu_min(omp2gpu_facts.max_groups[axis], most_threads_per_axis / grid->group[axis]);
        grid->groups[axis] = omp2gpu_min(pieces(grid->wanted[axis], grid->group[axis]), most);
    }
}

/* A CPU device compiles a kernel anew for each shape, so there the sizes play no part. */
static void shape_group(layout *grid, long threads, int lanes) {
    grid->group[0] = lanes ? lanes : width_for(grid->wanted, threads);
    bool has_planes = omp2gpu_facts.is_gpu && !lanes && grid->wanted[2] >= PLANES_OF_A_GROUP;
    for (int axis = 1; axis < 3; axis++) {
        long room = omp2gpu_max(threads / (grid->group[0] * (axis == 2 ? grid->group[1] : 1)), 1);
        room = power_at_most(omp2gpu_min(room, omp2gpu_facts.max_group[axis]));
        room = has_planes && axis == 1 ? omp2gpu_max(room / PLANES_OF_A_GROUP, 1) : room;
        /* PoCL 3.1 gives wrong reductions in a group that is one thread wide and several deep. */
        room = !omp2gpu_facts.is_gpu && grid->group[0] == 1 ? 1 : room;
        bool is_fixed = !omp2gpu_facts.is_gpu && grid->wanted[axis] > 1;
        grid->group[axis] = is_fixed ? room : power_covering(grid->wanted[axis], room);
    }
    count_groups(grid);
    grid->groups[0] = lanes ? 1 : grid->groups[0];
}

/* Halves the longest axis until the groups are few enough, then gives back what room is left. */
static void limit_groups(long *groups, long limit) {
    long wanted[3] = {groups[0], groups[1], groups[2]};
    while ((double)groups[0] * (double)groups[1] * (double)groups[2] > (double)limit) {
        int longest = groups[1] > groups[2] ? 1 : 2;
        longest = groups[0] > groups[longest] ? 0 : longest;
        groups[longest] = pieces(groups[longest], 2);
    }
    for (int axis = 0; axis < 3; axis++) {
        groups[axis] = omp2gpu_min(wanted[axis], limit / (product(groups) / groups[axis]));
    }
}

static long threads_that_fit(long bytes_per_thread) {
    long budget = omp2gpu_facts.is_gpu
                      ? omp2gpu_facts.memory_bytes / 4
                      : omp2gpu_min(omp2gpu_facts.memory_bytes / 8, 64 * OMP2GPU_MIB);
    return omp2gpu_max(budget / omp2gpu_max(bytes_per_thread, 1), 1);
}

static long most_groups(omp2gpu_config config, long group_threads) {
    long units = omp2gpu_facts.compute_units;
    long resident = units * RESIDENT_GROUPS_PER_UNIT;
    if (config.one_block) {
        return 1;
    }
    if (config.bytes_per_thread > 0) {
        return omp2gpu_min(omp2gpu_max(threads_that_fit(config.bytes_per_thread) / group_threads, 1),
                           resident);
    }
    if (config.few_blocks) {
        return resident;
    }
    /* Rows that are too short for a warp are too little work for a group. */
    if (config.lanes > 1 && config.lanes < omp2gpu_facts.warp) {
        return 2 * resident;
    }
    return omp2gpu_facts.is_gpu ? most_groups_in_all : units * CPU_GROUPS_PER_UNIT;
}

static layout lay_out(omp2gpu_config config, long max_threads) {
    layout grid = {
        .wanted = {omp2gpu_max(config.x, 1), omp2gpu_max(config.y, 1), omp2gpu_max(config.z, 1)}};
    if (config.block[0]) {
        memcpy(grid.group, (long[]){config.block[0], config.block[1], 1}, sizeof grid.group);
        count_groups(&grid);
        long most = config.few_blocks ? omp2gpu_facts.compute_units * RESIDENT_FULL_GROUPS
                                    : most_groups(config, product(grid.group));
        limit_groups(grid.groups, most);
        return grid;
    }
    long threads = omp2gpu_min(omp2gpu_facts.is_gpu ? OMP2GPU_MAX_BLOCK : CPU_GROUP, max_threads);
    threads = power_at_most(omp2gpu_min(threads, threads_that_fit(config.bytes_per_thread)));
    long most_threads = config.most_threads > 0 ? config.most_threads : OMP2GPU_TOO_LARGE;
    threads = power_at_most(omp2gpu_min(threads, most_threads));
    shape_group(&grid, threads, config.lanes);
    /* A small loop still reaches every compute unit. */
    while (omp2gpu_facts.is_gpu && !config.one_block && threads > SMALLEST_SPREAD_GROUP &&
           product(grid.groups) < omp2gpu_facts.compute_units) {
        shape_group(&grid, threads /= 2, config.lanes);
    }
    long size = product(grid.group);
    limit_groups(grid.groups, omp2gpu_min(most_groups(config, size), most_threads / size));
    return grid;
}

/* As few threads as need no more passes over a loop than the most would. */
static long block_size(omp2gpu_config config, long most) {
    long length = omp2gpu_max(config.x, 1), warp = omp2gpu_facts.warp;
    /* A CPU runs a group on one core anyway, and PoCL 3.1 miscompiles some barriers in loops. */
    if (!omp2gpu_facts.is_gpu) {
        return 1;
    }
    long size = pieces(pieces(length, pieces(length, most)), warp) * warp;
    return config.reduces ? power_covering(size, most) : omp2gpu_min(size, most);
}

static layout lay_out_per_block(omp2gpu_config config, long max_threads) {
    long most_threads = config.most_threads > 0 ? config.most_threads : OMP2GPU_TOO_LARGE;
    long most = omp2gpu_min(OMP2GPU_MAX_BLOCK, max_threads);
    long size = block_size(config, power_at_most(omp2gpu_min(most, most_threads)));
    layout grid = {.wanted = {size, omp2gpu_max(config.y, 1), omp2gpu_max(config.z, 1)},
                   .group = {size, 1, 1}};
    count_groups(&grid);
    config.few_blocks |= config.bytes_per_block > 0;
    long blocks = most_groups(config, size) * (config.few_blocks ? ROUNDS_OF_BLOCKS : 1);
    if (config.bytes_per_block > 0) {
        blocks = omp2gpu_min(blocks, threads_that_fit(config.bytes_per_block));
    }
    limit_groups(grid.groups, omp2gpu_min(blocks, most_threads / size));
    return grid;
}

static const char *threads_allowed(omp2gpu_kernel *kernel, int lanes, long *threads) {
    OMP2GPU_TRY(omp2gpu_load_kernel(kernel));
    const omp2gpu_loaded_kernel *loaded = kernel->state;
    *threads = omp2gpu_min(loaded->max_threads, omp2gpu_facts.max_group[0]);
    return lanes > *threads ? "the device's groups are too small for its kernel" : NULL;
}

int omp2gpu_may_tune(void) { return !omp2gpu_settings()->is_plain; }

static bool shares_work_in_blocks(const omp2gpu_launch *launch) {
    return !launch->declined && !omp2gpu_await_device() &&
           (omp2gpu_facts.is_gpu || OMP2GPU_GROUPS_ON_CPU);
}

int omp2gpu_fits(omp2gpu_launch *launch, omp2gpu_kernel *kernel, int threads) {
    long allowed;
    return shares_work_in_blocks(launch) && !threads_allowed(kernel, threads, &allowed);
}

int omp2gpu_keeps_units_busy(long groups) {
    return groups >= omp2gpu_round_up(groups, omp2gpu_facts.compute_units) / 4 * 3;
}

int omp2gpu_lanes(omp2gpu_launch *launch, long rows, long length, int walk_rows) {
    if (launch->declined || omp2gpu_await_device() || !omp2gpu_facts.has_lanes) {
        return 1;
    }
    long resident = (long)omp2gpu_facts.compute_units * RESIDENT_GROUPS_PER_UNIT * OMP2GPU_MAX_BLOCK;
    /* Lanes that cost no bandwidth are many, so that the last wave of groups is a small share. */
    long threads = walk_rows < 0 ? resident / 2 : resident * WAVES_OF_FREE_LANES;
    long to_fill = omp2gpu_min(threads / omp2gpu_max(rows, 1), length / LEAST_TO_SHARE);
    long lanes = walk_rows > 0 ? length / LEAST_PER_LANE : to_fill;
    if (omp2gpu_facts.shuffles_whole_warps) {
        return lanes >= omp2gpu_facts.warp / 4 ? omp2gpu_facts.warp : 1;
    }
    return (int)power_at_most(omp2gpu_min(lanes, omp2gpu_facts.warp));
}

int omp2gpu_block_per_iteration_pays(omp2gpu_launch *launch, long threads, long length, omp2gpu_block_work work) {
    if (!shares_work_in_blocks(launch)) {
        return 0;
    }
    if (threads <= VERY_FEW_THREADS || work == OMP2GPU_PARTLY_SERIAL) {
        return threads <= VERY_FEW_THREADS;
    }
    return threads <= FEW_THREADS ? length >= SHORTEST_PHASE
                                  : work == OMP2GPU_ALONG_ROWS && length >= LEAST_TO_SHARE;
}

int omp2gpu_lanes_up_to(int count) {
    return omp2gpu_facts.has_lanes && !omp2gpu_facts.shuffles_whole_warps ? count : 1;
}

int omp2gpu_holds(omp2gpu_array *array, long offset, long bytes) {
    if (array->launch->declined || omp2gpu_resolve(array->launch)) {
        return 0;
    }
    omp2gpu_shape wanted = omp2gpu_shape_of(OMP2GPU_SPAN(offset, bytes), array->pointer, array->window);
    return array->block && omp2gpu_length(wanted.hull) == bytes;
}

long omp2gpu_size_of(omp2gpu_array *array) {
    bool is_known = !array->launch->declined && !omp2gpu_resolve(array->launch);
    if (is_known && array->role == OMP2GPU_POINTER_SET) {
        return omp2gpu_reachable_size_of(array);
    }
    return is_known ? omp2gpu_length(array->window) : 0;
}

omp2gpu_grid omp2gpu_grid_for(omp2gpu_launch *launch, omp2gpu_kernel *kernel, omp2gpu_config config) {
    omp2gpu_grid result = {{1, 1, 1}, {1, 1, 1}, 1, 1};
    long max_threads = 1;
    const char *problem =
        launch->declined ? NULL : threads_allowed(kernel, config.lanes, &max_threads);
    if (problem && launch->acquired) {
        omp2gpu_fatal(launch->loop->site, "%s", problem);
    }
    if (problem || launch->declined) {
        omp2gpu_decline(launch, problem);
        return result;
    }
    layout grid = config.block_per_iteration ? lay_out_per_block(config, max_threads) : lay_out(config, max_threads);
    for (int axis = 0; axis < 3; axis++) {
        result.group[axis] = (unsigned)grid.group[axis];
        result.groups[axis] = (unsigned)grid.groups[axis];
    }
    result.block_count = product(grid.groups);
    result.thread_count = result.block_count * product(grid.group);
    return result;
}
