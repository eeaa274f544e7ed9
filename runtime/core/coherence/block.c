/* Which bytes of an allocation are stale on which side.
 *
 * Launches only ever make more bytes current on the device and stale on the host. So whatever a
 * launch has established stays true until the host interferes, and may be remembered until then.
 *
 * SPDX-License-Identifier: 0BSD
 */
#include "block.h"

#include "../base/threads.h"
#include "baseline.h"
#include "copy.h"
#include "slab.h"
#include "slots.h"

enum {
    MEMO_SHAPES = 32,
    RECENT_BITS = 9,
    MOST_SPARE_BLOCKS = 256,
    LARGEST_SHADOW = 256 * OMP2GPU_KIB,
    /* This many bytes are copied in the time that a visit to one interval takes. */
    BYTES_PER_VISIT = 64,
    /* Starting a copy takes as long as this many visits. */
    VISITS_PER_COPY = 512,
    FETCHES_OF_PROBES = 8
};

struct omp2gpu_memo {
    size_t noted;
    /* The intervals that dealing with those shapes has visited, roughly. */
    long visits;
    /* How often a fetch has undone far more of that work than its own copy took. */
    long costly_fetches;
    struct {
        omp2gpu_shape shape;
        int access;
    } entries[MEMO_SHAPES];
};

atomic_long omp2gpu_placed_blocks;
unsigned long omp2gpu_epoch = 1;
unsigned long omp2gpu_dropped_blocks;

static omp2gpu_node *blocks;
/* By a hash of an address in each. A block knows one such place, so that it can leave it. */
static omp2gpu_block *recent[1 << RECENT_BITS];
/* A program that allocates its temporaries in each step needs as many again. */
static OMP2GPU_LIST(omp2gpu_block *) spare;
static omp2gpu_spans to_copy;

/* Bytes that a kernel is to overwrite, and that were therefore never sent. */
typedef struct {
    omp2gpu_block *block;
    omp2gpu_span span;
} unsent_bytes;

static OMP2GPU_LIST(unsent_bytes) unsent;

static void leave_recent(omp2gpu_block *block) {
    if (recent[block->recent] == block) {
        recent[block->recent] = NULL;
    }
}

bool omp2gpu_allocation_at(long address, omp2gpu_allocation *found) {
    unsigned slot = (unsigned)((uint64_t)address * 0x9e3779b97f4a7c15u >> (64 - RECENT_BITS));
    omp2gpu_block *known = recent[slot];
    if (known && address >= known->node.span.low && address < known->node.span.high) {
        *found = (omp2gpu_allocation){known->node.span, known->kind, known->name, known};
        return true;
    }
    bool is_known = omp2gpu_registry_at(address, found);
    if (is_known && found->block) {
        leave_recent(found->block);
        found->block->recent = slot;
        recent[slot] = found->block;
    }
    return is_known;
}

static omp2gpu_block *new_block(void) {
    static const omp2gpu_block blank;
    if (spare.count == 0) {
        return omp2gpu_new(sizeof blank);
    }
    omp2gpu_block *block = spare.at[--spare.count];
    omp2gpu_spans host_stale = block->host_stale, device_stale = block->device_stale;
    memcpy(block, &blank, sizeof blank);
    host_stale.count = device_stale.count = 0;
    block->host_stale = host_stale;
    block->device_stale = device_stale;
    return block;
}

omp2gpu_block *omp2gpu_block_of(const omp2gpu_allocation *allocation, const char *name) {
    if (allocation->block) {
        allocation->block->name = *allocation->block->name ? allocation->block->name : name;
        return allocation->block;
    }
    omp2gpu_block *block = new_block();
    block->node.span = allocation->span;
    block->kind = allocation->kind;
    block->name = allocation->name ? allocation->name : name;
    OMP2GPU_PUSH(block->device_stale, allocation->span);
    omp2gpu_tree_insert(&blocks, &block->node);
    if (block->kind != OMP2GPU_TEMPORARY) {
        omp2gpu_registry_set_block(allocation->span, block, omp2gpu_block_drop);
    }
    return block;
}

void omp2gpu_block_drop(omp2gpu_block *block) {
    if (omp2gpu_is_child) {
        return;
    }
    omp2gpu_lock();
    omp2gpu_slab_leave(block);
    omp2gpu_tree_remove(&blocks, &block->node);
    omp2gpu_dropped_blocks += block->kind != OMP2GPU_TEMPORARY;
    leave_recent(block);
    omp2gpu_delete(block->slots.at);
    omp2gpu_delete(block->memo);
    omp2gpu_delete(block->shadow);
    omp2gpu_delete(block->baseline);
    if (spare.count < MOST_SPARE_BLOCKS && block->host_stale.capacity + block->device_stale.capacity <= MEMO_SHAPES) {
        OMP2GPU_PUSH(spare, block);
    } else {
        omp2gpu_delete(block->host_stale.at);
        omp2gpu_delete(block->device_stale.at);
        omp2gpu_delete(block);
    }
    omp2gpu_unlock();
}

omp2gpu_block *omp2gpu_block_first(omp2gpu_span span) {
    return (omp2gpu_block *)omp2gpu_tree_first(blocks, span);
}

omp2gpu_span omp2gpu_block_gap(long address) { return omp2gpu_tree_gap(blocks, address); }

void omp2gpu_block_forget_settled(omp2gpu_block *block) {
    if (block->memo) {
        block->memo->noted = 0;
        block->memo->visits = 0;
    }
    block->slab->interferences++;
}

void omp2gpu_block_send(omp2gpu_block *block, omp2gpu_view bytes) {
    if (omp2gpu_spans_remove(&block->device_stale, bytes, &to_copy)) {
        omp2gpu_slab_holds(block->slab, OMP2GPU_READ);
        omp2gpu_queue_copy(OMP2GPU_TO_DEVICE, block, OMP2GPU_VIEW(to_copy));
    }
}

void omp2gpu_block_fetch(omp2gpu_block *block, omp2gpu_view bytes) {
    if (omp2gpu_spans_remove(&block->host_stale, bytes, &to_copy)) {
        if (block->memo && block->memo->visits > 4 * VISITS_PER_COPY + 16 * (long)to_copy.count) {
            block->memo->costly_fetches++;
        }
        omp2gpu_block_forget_settled(block);
        omp2gpu_queue_copy(OMP2GPU_TO_HOST, block, OMP2GPU_VIEW(to_copy));
    }
}

void omp2gpu_block_kernel_writes(omp2gpu_block *block, omp2gpu_view bytes) {
    if (omp2gpu_spans_add(&block->host_stale, bytes)) {
        if (omp2gpu_spans_remove(&block->device_stale, bytes, &to_copy)) {
            OMP2GPU_EACH(span, to_copy) {
                OMP2GPU_PUSH(unsent, (unsent_bytes){block, *span});
                omp2gpu_baseline_set(block, *span, (const char *)span->low);
            }
        }
        omp2gpu_slab_holds(block->slab, OMP2GPU_WRITE);
    }
}

void omp2gpu_blocks_commit_writes(void) { unsent.count = 0; }

bool omp2gpu_blocks_have_unsent(void) { return unsent.count > 0; }

void omp2gpu_blocks_roll_back_writes(void) {
    static omp2gpu_spans of_block;
    OMP2GPU_EACH(next, unsent) {
        OMP2GPU_PUSH(of_block, next->span);
        if (next + 1 == unsent.at + unsent.count || next[1].block != next->block) {
            omp2gpu_spans_tidy(&of_block);
            omp2gpu_block_host_writes(next->block, OMP2GPU_VIEW(of_block));
            of_block.count = 0;
        }
    }
}

void omp2gpu_block_host_writes(omp2gpu_block *block, omp2gpu_view bytes) {
    if (omp2gpu_spans_add(&block->device_stale, bytes)) {
        omp2gpu_spans_remove(&block->host_stale, bytes, NULL);
        omp2gpu_block_forget_settled(block);
    }
    omp2gpu_slots_forget_stale(block, omp2gpu_view_hull(bytes));
}

void omp2gpu_block_host_access(omp2gpu_block *block, int access, omp2gpu_view bytes,
                               omp2gpu_site site) {
    if (access & OMP2GPU_READ) {
        omp2gpu_block_fetch(block, bytes);
    }
    if (access == OMP2GPU_WRITE && block->slots.count > 0) {
        /* The copy needs the slots that the write is about to forget. */
        omp2gpu_flush_to_host(site);
    }
    if (access & OMP2GPU_OVERWRITE) {
        omp2gpu_block_host_writes(block, bytes);
    }
}

void omp2gpu_blocks_host_access(int access, omp2gpu_view bytes, omp2gpu_site site) {
    static omp2gpu_spans inside;
    omp2gpu_span rest = omp2gpu_view_hull(bytes);
    for (omp2gpu_block *block; !omp2gpu_is_empty(rest) && (block = omp2gpu_block_first(rest));) {
        inside.count = 0;
        OMP2GPU_EACH(span, bytes) {
            if (omp2gpu_overlap(*span, block->node.span)) {
                OMP2GPU_PUSH(inside, omp2gpu_common(*span, block->node.span));
            }
        }
        if (inside.count > 0) {
            omp2gpu_block_host_access(block, access, OMP2GPU_VIEW(inside), site);
        }
        rest.low = block->node.span.high;
    }
}

/* The stretch from the first to the last byte that differs from the shadow. */
static omp2gpu_span changed_bytes(const omp2gpu_block *block) {
    const char *host = (const char *)block->node.span.low;
    long low = 0, high = omp2gpu_length(block->node.span);
    if (memcmp(host, block->shadow, (size_t)high) == 0) {
        return (omp2gpu_span){0, 0};
    }
    while (low < high && host[low] == block->shadow[low]) {
        low++;
    }
    while (low < high && host[high - 1] == block->shadow[high - 1]) {
        high--;
    }
    return (omp2gpu_span){(long)host + low, (long)host + high};
}

void omp2gpu_block_refresh(omp2gpu_block *block, unsigned long launch) {
    if (block->kind != OMP2GPU_NONRESIDENT || block->refreshed == launch) {
        return;
    }
    block->refreshed = launch;
    omp2gpu_span all = block->node.span;
    omp2gpu_span changed = block->shadow ? changed_bytes(block) : all;
    if (omp2gpu_is_empty(changed)) {
        return;
    }
    if (!block->shadow && omp2gpu_length(all) <= LARGEST_SHADOW) {
        block->shadow = omp2gpu_new((size_t)omp2gpu_length(all));
    }
    if (block->shadow) {
        memcpy(block->shadow + (changed.low - all.low), (const void *)changed.low,
               (size_t)omp2gpu_length(changed));
    }
    omp2gpu_block_host_writes(block, OMP2GPU_ONLY(changed));
}

static bool implies(int settled, int access) { return access == OMP2GPU_READ || settled != OMP2GPU_READ; }

bool omp2gpu_block_is_settled(const omp2gpu_block *block, const omp2gpu_shape *shape, int access) {
    const struct omp2gpu_memo *memo = omp2gpu_is_solid(shape) ? NULL : block->memo;
    size_t count = memo ? (size_t)omp2gpu_min((long)memo->noted, MEMO_SHAPES) : 0;
    /* A time loop asks for the same shapes again, and the stale gaps between their rows are many. */
    for (size_t index = 0; index < count; index++) {
        if (implies(memo->entries[index].access, access) &&
            omp2gpu_shapes_are_equal(&memo->entries[index].shape, shape)) {
            return true;
        }
    }
    if (access == OMP2GPU_READ ? !omp2gpu_spans_touch(&block->device_stale, shape->hull)
                               : omp2gpu_spans_cover(&block->host_stale, shape->hull)) {
        return true;
    }
    memo = block->memo;
    for (size_t index = 0; memo && index < memo->noted && index < MEMO_SHAPES; index++) {
        if (implies(memo->entries[index].access, access) &&
            omp2gpu_shape_includes(&memo->entries[index].shape, shape)) {
            return true;
        }
    }
    return false;
}

void omp2gpu_block_note_settled(omp2gpu_block *block, const omp2gpu_shape *shape, int access) {
    if (omp2gpu_is_solid(shape)) {
        return;
    }
    if (!block->memo) {
        block->memo = omp2gpu_new(sizeof *block->memo);
    }
    block->memo->visits +=
        shape->rows * shape->planes + (long)(block->host_stale.count + block->device_stale.count);
    size_t index = block->memo->noted++ % MEMO_SHAPES;
    block->memo->entries[index].shape = *shape;
    block->memo->entries[index].access = access;
}

void omp2gpu_block_note_upload(omp2gpu_block *block) {
    if (block->memo) {
        block->memo->visits += VISITS_PER_COPY;
    }
}

bool omp2gpu_block_is_restless(const omp2gpu_block *block) {
    return omp2gpu_is_resident(block) && block->memo && block->memo->noted > MEMO_SHAPES;
}

bool omp2gpu_block_is_probed(const omp2gpu_block *block) {
    return omp2gpu_is_resident(block) && block->memo && block->memo->costly_fetches >= FETCHES_OF_PROBES;
}

bool omp2gpu_block_is_cheaper_whole(const omp2gpu_block *block) {
    return omp2gpu_block_is_restless(block) &&
           block->memo->visits > omp2gpu_length(block->node.span) / BYTES_PER_VISIT;
}
