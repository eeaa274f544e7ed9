/* Small blocks are laid end to end in the order in which they arrive, so that the rows of a table
 * travel in a few copies. A hole is reused only once everything above it has left.
 * SPDX-License-Identifier: 0BSD
 */
#include "slab.h"

#include "claims.h"
#include "copy.h"
#include "exchange.h"

enum { BEST_ALIGNMENT = 256, LEAST_ALIGNMENT = 16 };

/* Blocks that come and go are kept away from rows, whose tables would be checked each time. */
enum { FOR_ARRAYS, FOR_ROWS, FOR_NONRESIDENT, SLAB_PURPOSES };

atomic_int omp2gpu_device_holds;
int omp2gpu_needs_calls;

static OMP2GPU_LIST(omp2gpu_slab *) slabs;
static omp2gpu_slab *spare_slabs, *open_slabs[SLAB_PURPOSES];

void omp2gpu_update_need_of_calls(void) {
    int holds = omp2gpu_placed_blocks ? omp2gpu_device_holds : 0;
    bool is_stale = holds == OMP2GPU_WRITE || omp2gpu_has_claimants();
    int accesses = is_stale ? OMP2GPU_WRITE : holds ? OMP2GPU_OVERWRITE : 0;
    __atomic_store_n(&omp2gpu_needs_calls, accesses, __ATOMIC_RELEASE);
}

static long filled(const omp2gpu_slab *slab) {
    return slab->members.count ? slab->members.at[slab->members.count - 1].end : 0;
}

/* As well aligned as the block's type may need, and better if the padding is slight. */
static long offset_after(long filled_bytes, omp2gpu_span span) {
    long bytes = omp2gpu_length(span), alignment = LEAST_ALIGNMENT;
    while (alignment < BEST_ALIGNMENT &&
           ((span.low | bytes) % (2 * alignment) == 0 || 2 * alignment <= bytes / 64)) {
        alignment *= 2;
    }
    return omp2gpu_round_up(filled_bytes, alignment) + span.low % LEAST_ALIGNMENT;
}

static const char *new_slab(long bytes, unsigned long launch, omp2gpu_site site,
                            omp2gpu_slab **made) {
    omp2gpu_buffer buffer;
    OMP2GPU_TRY(omp2gpu_make_room(bytes, launch, site, &buffer));
    if (!spare_slabs) {
        spare_slabs = omp2gpu_new(sizeof *spare_slabs);
        OMP2GPU_PUSH(slabs, spare_slabs);
    }
    *made = spare_slabs;
    spare_slabs = spare_slabs->next_spare;
    (*made)->buffer = buffer;
    return NULL;
}

static const char *find_slab(const omp2gpu_block *block, unsigned long launch, omp2gpu_site site,
                             omp2gpu_slab **found) {
    omp2gpu_span span = block->node.span;
    if (omp2gpu_length(span) > OMP2GPU_LARGEST_SMALL_BLOCK) {
        return new_slab(offset_after(0, span) + omp2gpu_length(span), launch, site, found);
    }
    int purpose = !omp2gpu_is_resident(block) ? FOR_NONRESIDENT
                  : block->family              ? FOR_ROWS
                                               : FOR_ARRAYS;
    omp2gpu_slab **open = &open_slabs[purpose];
    if (!*open ||
        offset_after(filled(*open), span) + omp2gpu_length(span) > (*open)->buffer.bytes) {
        OMP2GPU_TRY(new_slab(OMP2GPU_SLAB_BYTES, launch, site, open));
    }
    *found = *open;
    return NULL;
}

const char *omp2gpu_slab_place(omp2gpu_block *block, unsigned long launch, omp2gpu_site site) {
    if (block->slab) {
        return NULL;
    }
    omp2gpu_slab *slab;
    OMP2GPU_TRY(find_slab(block, launch, site, &slab));
    slab->used = launch;
    block->slab = slab;
    block->offset = offset_after(filled(slab), block->node.span);
    block->member = slab->members.count;
    OMP2GPU_PUSH(slab->members,
                 (omp2gpu_member){block, block->offset + omp2gpu_length(block->node.span)});
    omp2gpu_placed_blocks++;
    omp2gpu_update_need_of_calls();
    return NULL;
}

static void close_slab(omp2gpu_slab *slab) {
    for (int purpose = 0; purpose < SLAB_PURPOSES; purpose++) {
        if (open_slabs[purpose] == slab) {
            open_slabs[purpose] = NULL;
        }
    }
    omp2gpu_pool_give(slab->buffer);
    slab->holds = 0;
    slab->next_spare = spare_slabs;
    spare_slabs = slab;
}

void omp2gpu_slab_leave(omp2gpu_block *block) {
    omp2gpu_slab *slab = block->slab;
    if (!slab) {
        return;
    }
    omp2gpu_deferred_leave(block);
    block->slab = NULL;
    slab->layout_changes++;
    slab->members.at[block->member].block = NULL;
    while (slab->members.count > 0 && !slab->members.at[slab->members.count - 1].block) {
        slab->members.count--;
    }
    if (slab->members.count == 0) {
        close_slab(slab);
    }
    omp2gpu_placed_blocks--;
    omp2gpu_update_need_of_calls();
}

static void for_members(omp2gpu_slab *slab, void (*action)(omp2gpu_block *, omp2gpu_view)) {
    OMP2GPU_EACH(member, slab->members) {
        if (member->block) {
            action(member->block, OMP2GPU_ONLY(member->block->node.span));
        }
    }
}

static void take_over(omp2gpu_slab *slab, int access, omp2gpu_site site) {
    if (slab->holds == OMP2GPU_WRITE) {
        for_members(slab, omp2gpu_block_fetch);
        omp2gpu_flush_to_host(site);
        slab->holds = OMP2GPU_READ;
    }
    if (slab->holds && access != OMP2GPU_READ) {
        for_members(slab, omp2gpu_block_host_writes);
        slab->holds = 0;
    }
}

static bool evict_oldest(unsigned long launch, omp2gpu_site site) {
    omp2gpu_slab *oldest = NULL;
    OMP2GPU_EACH(slab, slabs) {
        if ((*slab)->members.count > 0 && (*slab)->used < (oldest ? oldest->used : launch)) {
            oldest = *slab;
        }
    }
    if (oldest) {
        take_over(oldest, OMP2GPU_WRITE, site);
        while (oldest->members.count > 0) {
            omp2gpu_slab_leave(oldest->members.at[oldest->members.count - 1].block);
        }
    }
    return oldest != NULL;
}

void omp2gpu_slabs_evict(unsigned long launch, omp2gpu_site site) {
    while (evict_oldest(launch, site)) {
    }
}

const char *omp2gpu_make_room(long bytes, unsigned long launch, omp2gpu_site site,
                              omp2gpu_buffer *buffer) {
    if (bytes > omp2gpu_facts.memory_bytes) {
        return "out of device memory: an array is larger than the device";
    }
    for (;;) {
        const char *problem = omp2gpu_pool_take(bytes, buffer);
        if (!problem) {
            return NULL;
        }
        if (!evict_oldest(launch, site)) {
            return omp2gpu_problem("out of device memory: %s", problem);
        }
    }
}

void omp2gpu_slab_holds(omp2gpu_slab *slab, int what) {
    if (what & ~slab->holds) {
        slab->holds |= what;
        omp2gpu_device_holds |= what;
        omp2gpu_update_need_of_calls();
    }
}

void omp2gpu_slabs_host_access(int access, omp2gpu_site site) {
    OMP2GPU_EACH(slab, slabs) {
        take_over(*slab, access, site);
    }
    omp2gpu_device_holds &= access == OMP2GPU_READ ? OMP2GPU_READ : 0;
    omp2gpu_update_need_of_calls();
}

long omp2gpu_slabs_bytes_moved_by(int access) {
    long bytes = 0;
    OMP2GPU_EACH(slab, slabs) {
        int copies = ((*slab)->holds == OMP2GPU_WRITE) + ((*slab)->holds && access != OMP2GPU_READ);
        bytes += copies * filled(*slab);
    }
    return bytes;
}
