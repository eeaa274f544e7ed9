/* The blocks that a launch reaches through its links. Each loop remembers its latest walks, so that
 * launching again costs a comparison per slab instead of a visit to every row.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_REACHABLE_H
#define OMP2GPU_REACHABLE_H

#include "overlaps.h"

/* Sets `reachable`, which stays null if the launch has no links. The other functions allow that. */
const char *omp2gpu_reachable_find(omp2gpu_launch *launch);
void omp2gpu_reachable_release(omp2gpu_launch *launch);

/* Protects the blocks that are on the device from eviction. */
void omp2gpu_reachable_hold(omp2gpu_launch *launch);

/* Places the others, and translates the pointers. */
const char *omp2gpu_reachable_place(omp2gpu_launch *launch);

typedef enum {
    OMP2GPU_ALL_BLOCKS,
    /* Those that are not known to be as the walk's last launch left them. */
    OMP2GPU_UNSETTLED_BLOCKS,
    OMP2GPU_NONRESIDENT_BLOCKS
} omp2gpu_selection;

typedef void omp2gpu_visitor(void *context, omp2gpu_block *block, omp2gpu_view reads,
                             omp2gpu_view writes);

void omp2gpu_reachable_visit(omp2gpu_launch *launch, omp2gpu_selection which,
                           omp2gpu_visitor *visitor, void *context);

/* Notes that the launch has taken all of it over, and remembers the walk. */
void omp2gpu_reachable_settle(omp2gpu_launch *launch);

/* Whether `set` reaches a block. If so, and `reads` is not null, gives what all sets use there. */
bool omp2gpu_reachable_reaches(const omp2gpu_array *set, omp2gpu_block *block, omp2gpu_view *reads,
                             omp2gpu_view *writes);

const omp2gpu_overlaps *omp2gpu_reachable_overlaps(const omp2gpu_launch *launch);

/* About how many bytes are used through all the pointers of a set. */
long omp2gpu_reachable_size_of(const omp2gpu_array *set);

/* At least so many bytes of what it writes are only on the device. This visits no rows. */
long omp2gpu_reachable_results_on_device(const omp2gpu_launch *launch);

#endif
