/* Every allocation that the program is known to have. It has locks of its own, which are taken
 * after the runtime's, and works before main and during exit.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_REGISTRY_H
#define OMP2GPU_REGISTRY_H

#include "../base/spans.h"

typedef enum {
    /* The host announces its accesses to these two. A heap block has no untracked neighbour. */
    OMP2GPU_HEAP,
    OMP2GPU_OBJECT,
    /* These two are current on the host between launches. Temporaries are not registered. */
    OMP2GPU_NONRESIDENT,
    OMP2GPU_TEMPORARY
} omp2gpu_kind;

typedef struct {
    omp2gpu_span span;
    omp2gpu_kind kind;
    const char *name;
    /* Null until a launch has used the allocation. */
    struct omp2gpu_block *block;
} omp2gpu_allocation;

/* Adds an allocation. Those that it overlaps must be gone, and are dropped. */
void omp2gpu_registry_add(omp2gpu_span span, omp2gpu_kind kind, const char *name);

/* Removes the allocation that starts at `start`, if any, and drops its block without a copy. */
void omp2gpu_registry_remove(long start);

/* Finds the lowest allocation that overlaps `span`. */
bool omp2gpu_registry_first(omp2gpu_span span, omp2gpu_allocation *found);

bool omp2gpu_registry_at(long address, omp2gpu_allocation *found);

enum { OMP2GPU_JUST_ABOVE = 16 };

/* Finds the allocation that starts at `address` or in the allocator's gap just above it. */
static inline bool omp2gpu_registry_just_above(long address, omp2gpu_allocation *found) {
    omp2gpu_span gap = {address, address + OMP2GPU_JUST_ABOVE + 1};
    return omp2gpu_registry_first(gap, found) && found->span.low >= address;
}

/* One that is very large may count several times. */
long omp2gpu_registry_count(void);

/* `drop` is called for the block once its allocation is removed. */
typedef void omp2gpu_block_dropper(struct omp2gpu_block *block);
void omp2gpu_registry_set_block(omp2gpu_span span, struct omp2gpu_block *block,
                                omp2gpu_block_dropper *drop);

/* Held across a fork. */
void omp2gpu_registry_lock_all(void);
void omp2gpu_registry_unlock_all(void);

#endif
