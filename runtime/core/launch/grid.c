/* The shape of a kernel's groups, and how many of them run.
 * SPDX-License-Identifier: 0BSD
 */
#include "../tables/description.h"
#include "model.h"
#include "slices.h"

/* Kernels count a small multiple of the threads along one axis, and the groups, in an int. */
static const long most_threads_per_axis = 1L << 26, most_groups_in_all = 1L << 30;
/* In operations. */
static const double most_brief_work = 4e7;

typedef struct {
    long wanted[3], group[3], groups[3];
} layout;

static long product(const long *axes) { return axes[0] * axes[1] * axes[2]; }
static long pieces(long count, long unit) { return (count - 1) / unit + 1; }

static long power_covering(long count, long limit) {
    return count >= limit ? limit : power_at_most(2 * count - 1);
}

/* As wide as leaves at most an eighth of the threads idle. */
static long width_for(const long *wanted, long threads, int variations) {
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
    long widest = variations & OMP2GPU_NARROW_BLOCKS ? omp2gpu_facts.warp : WIDEST_OF_SEVERAL_ROWS;
    long width = power_covering(wanted[0], has_rows ? omp2gpu_min(widest, threads) : threads);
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

static int lanes_for(omp2gpu_config config) {
    bool is_free = omp2gpu_facts.has_lanes && !omp2gpu_facts.shuffles_whole_warps;
    int factor = !is_free ? 1 : config.variations & OMP2GPU_FURTHER_LANES ? 4 : 2;
    long more = config.variations & OMP2GPU_MORE_LANES ? factor : 1;
    long fewer = config.variations & OMP2GPU_FEWER_LANES ? factor : 1;
    long most = omp2gpu_max(omp2gpu_facts.warp, config.lanes);
    return config.lanes ? (int)omp2gpu_min(omp2gpu_max(config.lanes * more / fewer, 1), most) : 0;
}

/* A CPU device compiles a kernel anew for each shape, so there the sizes play no part. */
static void shape_group(layout *grid, long threads, omp2gpu_config config) {
    int lanes = lanes_for(config);
    grid->group[0] = lanes ? lanes : width_for(grid->wanted, threads, config.variations);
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
        resident *= config.block[0] ? omp2gpu_max(OMP2GPU_MAX_BLOCK / group_threads, 1) : 1;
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

static long varied(long most, omp2gpu_config config) {
    long resident = (long)omp2gpu_facts.compute_units * RESIDENT_GROUPS_PER_UNIT;
    if (config.variations & OMP2GPU_FEWER_BLOCKS) {
        return omp2gpu_min(omp2gpu_max(most / 2, 1), 2 * resident);
    }
    return config.variations & OMP2GPU_MORE_BLOCKS ? omp2gpu_min(4 * most, most_groups_in_all) : most;
}

static long prime_from(long number) {
    for (long divisor = 2; divisor * divisor <= number; divisor++) {
        if (number % divisor == 0) {
            number++;
            divisor = 1;
        }
    }
    return number;
}

/* Row i goes to block i modulo their number, which is prime so that no pattern of long rows shares it. */
static layout lay_out_bins(omp2gpu_config config) {
    long lanes = lanes_for(config), units = omp2gpu_facts.compute_units;
    long height = omp2gpu_facts.is_gpu ? OMP2GPU_MAX_BLOCK / lanes : 1;
    long most = varied(units * RESIDENT_GROUPS_PER_UNIT * ROUNDS_OF_BINNING_BLOCKS, config);
    long blocks = omp2gpu_min(omp2gpu_min(pieces(omp2gpu_max(config.y, 1), height), most),
                              omp2gpu_min(omp2gpu_facts.max_groups[1] / 2, 1 << 15));
    return (layout){.group = {lanes, height, 1}, .groups = {1, prime_from(blocks), 2}};
}

static layout lay_out(omp2gpu_config config, long max_threads) {
    layout grid = {
        .wanted = {omp2gpu_max(config.x, 1), omp2gpu_max(config.y, 1), omp2gpu_max(config.z, 1)}};
    if (config.block[0]) {
        memcpy(grid.group, (long[]){config.block[0], config.block[1], 1}, sizeof grid.group);
        count_groups(&grid);
        bool is_limited = config.few_blocks && !config.bytes_per_thread;
        long most = is_limited ? omp2gpu_facts.compute_units * RESIDENT_FULL_GROUPS
                               : most_groups(config, product(grid.group));
        limit_groups(grid.groups, varied(most, config));
        return grid;
    }
    long threads = omp2gpu_min(omp2gpu_facts.is_gpu ? OMP2GPU_MAX_BLOCK : CPU_GROUP, max_threads);
    threads = power_at_most(omp2gpu_min(threads, threads_that_fit(config.bytes_per_thread)));
    long most_threads = config.most_threads > 0 ? config.most_threads : OMP2GPU_TOO_LARGE;
    threads = power_at_most(omp2gpu_min(threads, most_threads));
    threads /= config.variations & OMP2GPU_SMALL_BLOCKS && threads == OMP2GPU_MAX_BLOCK ? 2 : 1;
    shape_group(&grid, threads, config);
    /* A small loop still reaches every compute unit. */
    while (omp2gpu_facts.is_gpu && !config.one_block && threads > SMALLEST_SPREAD_GROUP &&
           product(grid.groups) < omp2gpu_facts.compute_units) {
        shape_group(&grid, threads /= 2, config);
    }
    if (config.covers) {
        return grid;
    }
    long size = product(grid.group);
    limit_groups(grid.groups, omp2gpu_min(varied(most_groups(config, size), config), most_threads / size));
    /* Starting its blocks is much of a brief kernel's time, so it gets no more than are resident. */
    long resident = (long)omp2gpu_facts.compute_units * RESIDENT_FULL_GROUPS;
    if (config.is_brief && omp2gpu_facts.is_gpu && !config.lanes && !config.variations &&
        size == OMP2GPU_MAX_BLOCK && product(grid.groups) <= ROUNDS_OF_BRIEF_BLOCKS * resident &&
        product(grid.groups) > (long)omp2gpu_facts.compute_units * RESIDENT_GROUPS_PER_UNIT) {
        limit_groups(grid.groups, resident);
    }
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
    long most = OMP2GPU_MAX_BLOCK;
    if (config.reduces && (double)config.y * (double)omp2gpu_max(config.z, 1) >= FEW_THREADS) {
        most = omp2gpu_min(most, power_at_most(config.x / LEAST_PER_REDUCING_THREAD));
    }
    most /= (config.variations & OMP2GPU_SMALL_BLOCKS ? 2 : 1) * (config.variations & OMP2GPU_NARROW_BLOCKS ? 2 : 1);
    most = omp2gpu_min(omp2gpu_max(most, omp2gpu_facts.warp), max_threads);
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

static layout lay_out_any(omp2gpu_config config, long max_threads) {
    return config.bins_rows             ? lay_out_bins(config)
           : config.block_per_iteration ? lay_out_per_block(config, max_threads)
                                        : lay_out(config, max_threads);
}

/* This holds even for groups of one thread. */
bool omp2gpu_grid_covers(const long wanted[3]) {
    long threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        long most = omp2gpu_min(omp2gpu_facts.max_groups[axis], most_threads_per_axis - OMP2GPU_MAX_BLOCK);
        if (wanted[axis] > most || (threads *= omp2gpu_max(wanted[axis], 1)) > most_groups_in_all) {
            return false;
        }
    }
    return true;
}

bool omp2gpu_grid_varies(omp2gpu_kernel *kernel, omp2gpu_config config, int variations) {
    long max_threads;
    if (config.one_block || config.bytes_per_thread || config.most_threads ||
        omp2gpu_threads_allowed(kernel, 4 * config.lanes, &max_threads)) {
        return false;
    }
    layout before = lay_out_any(config, max_threads);
    config.variations |= variations;
    layout after = lay_out_any(config, max_threads);
    return memcmp(&before, &after, sizeof before) != 0;
}

/* A time loop asks for the same few grids again, and their divisions are a good part of a launch. */
static const layout *remembered_layout(const omp2gpu_kernel *kernel, const omp2gpu_config *config, long max_threads) {
    enum { SLOT_BITS = 7 };
    static struct {
        omp2gpu_config config;
        long max_threads;
        layout grid;
    } slots[1 << SLOT_BITS];
    uint64_t key = ((uint64_t)kernel + (uint64_t)config->x) * 31 + (uint64_t)config->y;
    __typeof__(*slots) *slot = &slots[key * 0x9e3779b97f4a7c15u >> (64 - SLOT_BITS)];
    if (slot->max_threads != max_threads || memcmp(&slot->config, config, sizeof *config) != 0) {
        memcpy(&slot->config, config, sizeof *config);
        slot->max_threads = max_threads;
        slot->grid = lay_out_any(*config, max_threads);
    }
    return &slot->grid;
}

static long busy_threads(const layout *grid, int lanes) {
    long threads = lanes ? lanes : 1;
    for (int axis = lanes ? 1 : 0; axis < 3; axis++) {
        threads *= omp2gpu_min(grid->wanted[axis], grid->group[axis] * grid->groups[axis]);
    }
    return threads;
}

omp2gpu_grid omp2gpu_grid_for(omp2gpu_launch *launch, omp2gpu_kernel *kernel, omp2gpu_config config) {
    omp2gpu_grid result = {{1, 1, 1}, {1, 1, 1}, 1, 1};
    long max_threads = 1;
    const char *problem =
        launch->declined ? NULL : omp2gpu_threads_allowed(kernel, config.lanes, &max_threads);
    if (problem && launch->acquired) {
        omp2gpu_fatal(launch->loop->site, "%s", problem);
    }
    if (problem || launch->declined) {
        omp2gpu_decline(launch, problem);
        return result;
    }
    if (config.slicer) {
        omp2gpu_slices_plan(launch, config);
    }
    config.is_brief = launch->work < most_brief_work;
    layout grid = *remembered_layout(kernel, &config, max_threads);
    for (int axis = 0; axis < 3; axis++) {
        result.group[axis] = (unsigned)grid.group[axis];
        result.groups[axis] = (unsigned)grid.groups[axis];
    }
    launch->threads = omp2gpu_max(launch->threads, busy_threads(&grid, config.lanes));
    result.block_count = product(grid.groups);
    result.thread_count = result.block_count * product(grid.group);
    return result;
}
