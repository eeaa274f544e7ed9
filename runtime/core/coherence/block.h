/* A block is the device's side of one host allocation. It knows which bytes are stale on either
 * side; none is stale on both. Everything here needs the lock, except where noted.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_BLOCK_H
#define OMP2GPU_BLOCK_H

#include "../base/shape.h"
#include "../base/tree.h"
#include "../memory/registry.h"

/* Adjacent pointers in a block. The device's copy holds each plus `shift`, as a device address. */
typedef struct {
    omp2gpu_span span;
    uint64_t shift;
} omp2gpu_slot_run;

/* The host's accesses since the last launch that needed something done. */
typedef struct {
    unsigned long epoch;
    long score, count, scattered;
    omp2gpu_span last;
} omp2gpu_misses;

typedef struct omp2gpu_block {
    omp2gpu_node node;
    omp2gpu_kind kind;
    /* Its place among those that were last looked up. */
    unsigned recent;
    const char *name;
    omp2gpu_spans host_stale, device_stale;
    OMP2GPU_LIST(omp2gpu_slot_run) slots;

    /* Its place on the device. Without a slab, all of it is stale there. */
    struct omp2gpu_slab *slab;
    long offset;
    size_t member;
    /* Shared by the rows that one pointer set first reached, else 0. */
    unsigned long family;

    /* Strided shapes that launches have dealt with since the host last interfered. */
    struct omp2gpu_memo *memo;
    /* For a nonresident block: what the host held, and the launch that last looked. */
    char *shadow;
    unsigned long refreshed;
    /* See baseline.h. */
    char *baseline;

    omp2gpu_misses misses[2];
    int whole_fetches_left, trusted_sweeps;
    /* A loop of the group that uses it. */
    struct omp2gpu_loop_state *user;
    /* The loop that pays for bringing its data home. */
    struct omp2gpu_loop_state *writer;
    /* The part that it pays for, since an arena holds the results of many loops. */
    omp2gpu_span written;
    /* The loop that wrote it last, if that ran on the CPU. It pays for the next upload. */
    struct omp2gpu_loop_state *host_writer;
} omp2gpu_block;

/* It may be read without the lock. */
extern atomic_long omp2gpu_placed_blocks;

/* Counts the blocks that are gone, apart from temporary ones. */
extern unsigned long omp2gpu_dropped_blocks;

static inline bool omp2gpu_is_resident(const omp2gpu_block *block) {
    return block->kind == OMP2GPU_HEAP || block->kind == OMP2GPU_OBJECT;
}

static inline long omp2gpu_device_offset(const omp2gpu_block *block, long address) {
    return block->offset + (address - block->node.span.low);
}

/* The block of an allocation, which is made if there is none. */
omp2gpu_block *omp2gpu_block_of(const omp2gpu_allocation *allocation, const char *name);

/* Like omp2gpu_registry_at, but quick for an address that was asked for before. */
bool omp2gpu_allocation_at(long address, omp2gpu_allocation *found);

/* Forgets a block and its data. It takes the lock itself. */
void omp2gpu_block_drop(omp2gpu_block *block);

/* The lowest block that overlaps `span`, and the gap around an address that lies in none. */
omp2gpu_block *omp2gpu_block_first(omp2gpu_span span);
omp2gpu_span omp2gpu_block_gap(long address);

/* These queue the copies that make bytes current on one side (see copy.h). */
void omp2gpu_block_send(omp2gpu_block *block, omp2gpu_view bytes);
void omp2gpu_block_fetch(omp2gpu_block *block, omp2gpu_view bytes);

/* These make bytes current on one side and stale on the other. */
void omp2gpu_block_kernel_writes(omp2gpu_block *block, omp2gpu_view bytes);
void omp2gpu_block_host_writes(omp2gpu_block *block, omp2gpu_view bytes);

/* If no kernel has made the writes that were marked since the last commit, rolling back gives the
 * host those bytes again that only it has. */
void omp2gpu_blocks_commit_writes(void);
void omp2gpu_blocks_roll_back_writes(void);
bool omp2gpu_blocks_have_unsent(void);

/* Queues what `access` reads, and marks what it writes. */
void omp2gpu_block_host_access(omp2gpu_block *block, int access, omp2gpu_view bytes,
                               omp2gpu_site site);

/* The same for all blocks that `bytes` overlap. */
void omp2gpu_blocks_host_access(int access, omp2gpu_view bytes, omp2gpu_site site);

/* Makes stale on the device whatever the host may have changed in a nonresident block. */
void omp2gpu_block_refresh(omp2gpu_block *block, unsigned long launch);

/* Whether a kernel's access to a shape needs nothing done, found without visiting its rows. */
bool omp2gpu_block_is_settled(const omp2gpu_block *block, const omp2gpu_shape *shape, int access);
void omp2gpu_block_note_settled(omp2gpu_block *block, const omp2gpu_shape *shape, int access);
void omp2gpu_block_forget_settled(omp2gpu_block *block);

/* Counts one more copy to the device towards the cost of those shapes. */
void omp2gpu_block_note_upload(omp2gpu_block *block);

/* Whether the strided shapes keep changing from launch to launch, so that noting them is futile. */
bool omp2gpu_block_is_restless(const omp2gpu_block *block);

/* Whether the host keeps fetching a few of its bytes, after which all rows are dealt with anew. */
bool omp2gpu_block_is_probed(const omp2gpu_block *block);

/* Whether telling those shapes apart has by now cost more than a copy of everything. */
bool omp2gpu_block_is_cheaper_whole(const omp2gpu_block *block);

#endif
