/* A closure is all that a launch reaches through its links. Each loop remembers its latest ones, so
 * that launching again costs a comparison per slab instead of a walk over the rows.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_CLOSURE_H
#define OMP2GPU_CLOSURE_H

#include "contacts.h"

/* Sets the launch's closure, which stays null if it has no links. The other functions allow that.
 */
const char *omp2gpu_closure_find(omp2gpu_launch *launch);
void omp2gpu_closure_release(omp2gpu_launch *launch);

/* Protects the blocks that are on the device from eviction. */
void omp2gpu_closure_hold(omp2gpu_launch *launch);

/* Places the others, and translates the pointers. */
const char *omp2gpu_closure_place(omp2gpu_launch *launch);

typedef enum {
    OMP2GPU_ALL_BLOCKS,
    /* Those that are not known to be as the closure's last launch left them. */
    OMP2GPU_UNSETTLED_BLOCKS,
    OMP2GPU_UNANNOUNCED_BLOCKS
} omp2gpu_selection;

typedef void omp2gpu_visitor(void *context, omp2gpu_block *block, omp2gpu_view reads,
                             omp2gpu_view writes);

void omp2gpu_closure_visit(omp2gpu_launch *launch, omp2gpu_selection which,
                           omp2gpu_visitor *visitor, void *context);

/* Notes that the launch has taken all of it over, and remembers the closure. */
void omp2gpu_closure_settle(omp2gpu_launch *launch);

/* Whether `set` reaches a block. If so, and `reads` is not null, gives what all sets use there. */
bool omp2gpu_closure_reaches(const omp2gpu_array *set, omp2gpu_block *block, omp2gpu_view *reads,
                             omp2gpu_view *writes);

const omp2gpu_contacts *omp2gpu_closure_contacts(const omp2gpu_launch *launch);

/* About how many bytes are used through all the pointers of a set. */
long omp2gpu_closure_size_of(const omp2gpu_array *set);

/* At least so many bytes of what it writes are only on the device. This visits no rows. */
long omp2gpu_closure_results_on_device(const omp2gpu_launch *launch);

#endif
