/* A slab is a device buffer that holds one large block or many small ones. It is the unit of
 * eviction, and of the versions by which pointer tables are known to be unchanged.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_SLAB_H
#define OMP2GPU_SLAB_H

#include "../memory/pool.h"
#include "block.h"

/* A larger block has a slab to itself. */
#define OMP2GPU_LARGEST_SMALL_BLOCK (256 * OMP2GPU_KIB)

typedef struct {
    /* Null once the block has left. */
    omp2gpu_block *block;
    long end;
} omp2gpu_member;

/* The record is reused but never freed, so its counters may be compared at any later time. */
typedef struct omp2gpu_slab {
    omp2gpu_buffer buffer;
    OMP2GPU_LIST(omp2gpu_member) members;
    /* Counts the blocks that left, and the changes to pointers in those that stay. */
    unsigned long layout_changes;
    /* Counts the times that the host took bytes over. */
    unsigned long interferences;
    /* The launch that last used it. */
    unsigned long used;
    /* OMP2GPU_READ if any of it may be current on the device, OMP2GPU_WRITE if only there. */
    int holds;
    struct omp2gpu_slab *next_spare;
} omp2gpu_slab;

/* The same as `holds`, for all slabs. It may be read without the lock. */
extern atomic_int omp2gpu_device_holds;

/* Sets omp2gpu_needs_calls. */
void omp2gpu_update_need_of_calls(void);

/* Gives a block a place on the device, evicting slabs that `launch` does not use. */
const char *omp2gpu_slab_place(omp2gpu_block *block, unsigned long launch, omp2gpu_site site);
void omp2gpu_slab_leave(omp2gpu_block *block);

/* Evicts all slabs that `launch` does not use. */
void omp2gpu_slabs_evict(unsigned long launch, omp2gpu_site site);

/* Takes a buffer from the pool, evicting likewise. */
const char *omp2gpu_make_room(long bytes, unsigned long launch, omp2gpu_site site,
                              omp2gpu_buffer *buffer);

void omp2gpu_slab_holds(omp2gpu_slab *slab, int what);

/* Performs a host access to every block. */
void omp2gpu_slabs_host_access(int access, omp2gpu_site site);

/* At most what that would fetch, and have sent again by the next launches. */
long omp2gpu_slabs_bytes_moved_by(int access);

#endif
