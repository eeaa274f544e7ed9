/* What launchers ask before they offer a kernel.
 * SPDX-License-Identifier: 0BSD
 */
#include "model.h"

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

const char *omp2gpu_threads_allowed(omp2gpu_kernel *kernel, int least, long *threads) {
    OMP2GPU_TRY(omp2gpu_load_kernel(kernel));
    const omp2gpu_loaded_kernel *loaded = kernel->state;
    *threads = omp2gpu_min(loaded->max_threads, omp2gpu_facts.max_group[0]);
    return least > *threads ? "the device's groups are too small for its kernel" : NULL;
}

int omp2gpu_may_tune(void) { return !omp2gpu_settings()->is_plain; }

static bool shares_work_in_blocks(const omp2gpu_launch *launch) {
    return !launch->declined && !omp2gpu_await_device() &&
           (omp2gpu_facts.is_gpu || OMP2GPU_GROUPS_ON_CPU);
}

int omp2gpu_fits(omp2gpu_launch *launch, omp2gpu_kernel *kernel, int threads) {
    long allowed;
    return shares_work_in_blocks(launch) && !omp2gpu_threads_allowed(kernel, threads, &allowed);
}

int omp2gpu_covers(omp2gpu_launch *launch, long x, long y, long z) {
    return shares_work_in_blocks(launch) && omp2gpu_grid_covers((long[]){x, y, z});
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
        /* While all blocks run at once, their serial parts take no longer than in the plain kernel. */
        return threads <= omp2gpu_max(VERY_FEW_THREADS, (long)omp2gpu_facts.compute_units * RESIDENT_BUSY_GROUPS);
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

int omp2gpu_is_aligned(omp2gpu_array *array) { return array->pointer % 16 == 0; }

long omp2gpu_size_of(omp2gpu_array *array) {
    bool is_known = !array->launch->declined && !omp2gpu_resolve(array->launch);
    if (is_known && array->role == OMP2GPU_POINTER_SET) {
        return omp2gpu_reachable_size_of(array);
    }
    return is_known ? omp2gpu_length(array->window) : 0;
}
