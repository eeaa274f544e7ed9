/* SPDX-License-Identifier: 0BSD
 */
#include "slices.h"

#include "../tables/description.h"
#include "model.h"

static struct {
    unsigned long launch;
    omp2gpu_kernel *slicer;
    omp2gpu_grid grid;
    omp2gpu_array *sums;
    int slices;
} planned;

static long slices_for(omp2gpu_config config, long rows) {
    long resident = (long)omp2gpu_facts.compute_units * RESIDENT_FULL_GROUPS * OMP2GPU_MAX_BLOCK;
    long slices = omp2gpu_min(resident / rows, config.row_length / SHORTEST_SLICE);
    /* Whole warps, which then stay within a row. */
    return omp2gpu_round_up(omp2gpu_min(omp2gpu_max(slices, 1), MOST_SLICES), omp2gpu_facts.warp);
}

void omp2gpu_slices_plan(omp2gpu_launch *launch, omp2gpu_config config) {
    long rows = omp2gpu_max(config.y, 1), slices = slices_for(config, rows);
    planned.grid = omp2gpu_grid_for(launch, config.slicer, (omp2gpu_config){.x = rows * slices});
    planned.sums = omp2gpu_scratch(launch, rows * slices * config.bytes_per_slice);
    planned.launch = launch->serial;
    planned.slicer = config.slicer;
    planned.slices = (int)slices;
}

omp2gpu_kernel *omp2gpu_slices_take(const omp2gpu_launch *launch, omp2gpu_grid *grid, const omp2gpu_arg **args,
                                    size_t *count) {
    static OMP2GPU_LIST(omp2gpu_arg) all;
    omp2gpu_kernel *slicer = planned.launch == launch->serial ? planned.slicer : NULL;
    if (!slicer) {
        return NULL;
    }
    planned.slicer = NULL;
    all.count = 0;
    for (size_t index = 0; index < *count; index++) {
        OMP2GPU_PUSH(all, (*args)[index]);
    }
    OMP2GPU_PUSH(all, (omp2gpu_arg)OMP2GPU_ARRAY(planned.sums));
    OMP2GPU_PUSH(all, (omp2gpu_arg)OMP2GPU_VALUE(planned.slices));
    *grid = planned.grid;
    *args = all.at;
    *count = all.count;
    return slicer;
}
