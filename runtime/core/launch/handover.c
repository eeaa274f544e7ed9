/* All reads are dealt with before any write, so that bytes which one range overwrites still arrive
 * for another that reads them, and so that nothing is marked before all that can fail is over.
 * SPDX-License-Identifier: 0BSD
 */
#include "handover.h"

#include <stdlib.h>

#include "../coherence/copy.h"
#include "../coherence/held.h"
#include "../coherence/shared.h"
#include "../coherence/slab.h"
#include "../tables/reachable.h"
#include "conflicts.h"
#include "repeats.h"
#include "resolve.h"
#include "scratch.h"

static bool is_closed;

static const char *place_all(omp2gpu_launch *launch);
static const char *upload(omp2gpu_launch *launch);
static void mark_writes(omp2gpu_launch *launch);

const char *omp2gpu_hand_to_device(omp2gpu_launch *launch) {
    OMP2GPU_TRY(is_closed ? "the program is ending" : omp2gpu_conflict_of(launch));
    __atomic_add_fetch(&omp2gpu_epoch, 1, __ATOMIC_SEQ_CST);
    OMP2GPU_TRY(place_all(launch));
    launch->is_repeated = launch->is_repeated && omp2gpu_repeat_still_holds();
    OMP2GPU_TRY(launch->is_repeated ? NULL : upload(launch));
    mark_writes(launch);
    omp2gpu_reachable_settle(launch);
    omp2gpu_repeat_remember(launch);
    omp2gpu_holds_restore(launch->loop->site);
    omp2gpu_shared_note(launch->loop->site);
    return NULL;
}

static void close_device(void) {
    omp2gpu_lock();
    omp2gpu_host_everything(OMP2GPU_WRITE, "exit", 0);
    is_closed = true;
    omp2gpu_unlock();
}

void omp2gpu_close_at_exit(void) { atexit(close_device); }

static const char *place_all(omp2gpu_launch *launch) {
    omp2gpu_reachable_hold(launch);
    OMP2GPU_EACH(need, launch->needs) {
        if (need->block->slab) {
            need->block->slab->used = launch->serial;
        }
    }
    OMP2GPU_TRY(omp2gpu_scratch_place(launch));
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (array->block) {
            OMP2GPU_TRY(array->block->slab ? NULL : omp2gpu_slab_place(array->block, launch->serial, launch->loop->site));
            array->buffer = array->block->slab->buffer.handle;
            array->offset = omp2gpu_device_offset(array->block, array->pointer);
        }
    }
    return omp2gpu_reachable_place(launch);
}

static void send_reached(void *unused, omp2gpu_block *block, omp2gpu_view reads,
                         omp2gpu_view writes) {
    (void)unused;
    omp2gpu_block_send(block, reads);
    if (omp2gpu_is_shared(block)) {
        omp2gpu_block_send(block, writes);
    }
}

static void send_need(const omp2gpu_need *need) {
    if (((need->access & OMP2GPU_READ) || omp2gpu_is_shared(need->block)) &&
        !omp2gpu_block_is_settled(need->block, &need->shape, OMP2GPU_READ)) {
        omp2gpu_block_send(need->block, omp2gpu_shape_view(&need->shape));
        omp2gpu_block_note_settled(need->block, &need->shape, OMP2GPU_READ);
    }
}

/* Of a stencil's reads the widest goes first, or each of its rows would leave two slivers. */
static void send_reads(omp2gpu_launch *launch) {
    const omp2gpu_need *widest = NULL;
    OMP2GPU_EACH(need, launch->needs) {
        if (!widest || need->block != widest->block || need->shape.bytes > widest->shape.bytes) {
            widest = need;
        }
        bool ends_block = need + 1 == launch->needs.at + launch->needs.count || need[1].block != need->block;
        if (ends_block && widest > launch->needs.at && widest[-1].block == widest->block) {
            send_need(widest);
        }
    }
    OMP2GPU_EACH(need, launch->needs) {
        send_need(need);
    }
    omp2gpu_reachable_visit(launch, OMP2GPU_UNSETTLED_BLOCKS, send_reached, NULL);
}

static const char *upload(omp2gpu_launch *launch) {
    OMP2GPU_TRY(omp2gpu_raw_problem(launch));
    omp2gpu_begin_baselines(launch);
    send_reads(launch);
    return omp2gpu_flush_to_device(launch->loop->site);
}

static void mark_reached(void *loop, omp2gpu_block *block, omp2gpu_view reads,
                         omp2gpu_view writes) {
    (void)reads;
    if (writes.count > 0) {
        omp2gpu_block_kernel_writes(block, writes);
        block->writer = loop;
        block->written = block->node.span;
        block->host_writer = NULL;
    }
}

/* A window that moves with each launch would cost a visit to its rows each time. */
static void mark_write(omp2gpu_block *block, omp2gpu_shape shape) {
    if (omp2gpu_block_is_restless(block) &&
        !omp2gpu_spans_touch(&block->device_stale, shape.hull)) {
        shape = omp2gpu_solid(shape.hull);
    }
    omp2gpu_block_kernel_writes(block, omp2gpu_shape_view(&shape));
    omp2gpu_block_note_settled(block, &shape, OMP2GPU_WRITE);
}

static void mark_writes(omp2gpu_launch *launch) {
    OMP2GPU_EACH(need, launch->needs) {
        if (need->access & OMP2GPU_OVERWRITE) {
            need->block->written = (omp2gpu_span){0, 0};
        }
    }
    OMP2GPU_EACH(need, launch->needs) {
        if (need->access & OMP2GPU_OVERWRITE) {
            need->block->writer = launch->loop;
            need->block->written = omp2gpu_hull(need->block->written, need->shape.hull);
            need->block->host_writer = NULL;
            if (!launch->is_repeated && !omp2gpu_block_is_settled(need->block, &need->shape, OMP2GPU_WRITE)) {
                mark_write(need->block, need->shape);
            }
        }
    }
    omp2gpu_reachable_visit(launch, OMP2GPU_UNSETTLED_BLOCKS, mark_reached, launch->loop);
}

static void reclaim_reached(void *loop, omp2gpu_block *block, omp2gpu_view reads,
                            omp2gpu_view writes) {
    if (block->slab) {
        omp2gpu_block_fetch(block, reads);
        omp2gpu_block_host_access(block, OMP2GPU_WRITE, writes, ((omp2gpu_loop_state *)loop)->site);
    }
    block->host_writer = writes.count ? loop : block->host_writer;
}

/* Even what is to be overwritten is fetched, as the launcher may have declined for doubting that.
 */
static void reclaim(const omp2gpu_need *need, omp2gpu_site site) {
    omp2gpu_block *block = need->block;
    if (need->access == OMP2GPU_READ
            ? omp2gpu_spans_touch(&block->host_stale, need->shape.hull)
            : !omp2gpu_spans_cover(&block->device_stale, need->shape.hull)) {
        omp2gpu_block_host_access(block, need->access | OMP2GPU_READ,
                                  omp2gpu_shape_view(&need->shape), site);
    }
}

void omp2gpu_hand_to_host(omp2gpu_launch *launch) {
    omp2gpu_site site = launch->loop->site;
    if (!omp2gpu_placed_blocks) {
        return;
    }
    if (launch->incomplete || launch->has_undescribed_code || omp2gpu_resolve(launch)) {
        omp2gpu_slabs_host_access(OMP2GPU_WRITE, site);
        return;
    }
    OMP2GPU_EACH(need, launch->needs) {
        reclaim(need, site);
        if (need->access & OMP2GPU_OVERWRITE) {
            need->block->host_writer = launch->loop;
        }
    }
    launch->loop->bytes_sent = 0;
    omp2gpu_reachable_visit(launch, OMP2GPU_ALL_BLOCKS, reclaim_reached, launch->loop);
    omp2gpu_flush_to_host(site);
}

static void fetch_written(void *unused, omp2gpu_block *block, omp2gpu_view reads, omp2gpu_view writes) {
    (void)unused, (void)reads;
    omp2gpu_block_fetch(block, writes);
}

static void drop_written(void *unused, omp2gpu_block *block, omp2gpu_view reads,
                         omp2gpu_view writes) {
    (void)unused, (void)reads;
    omp2gpu_block_host_writes(block, writes);
}

/* It takes whole hulls, since `mark_write` may. */
static void visit_overwritten(omp2gpu_launch *launch, omp2gpu_visitor *visitor) {
    OMP2GPU_EACH(need, launch->needs) {
        if (need->access & OMP2GPU_OVERWRITE) {
            omp2gpu_view hull = OMP2GPU_ONLY(need->shape.hull);
            visitor(NULL, need->block, hull, hull);
        }
    }
    omp2gpu_reachable_visit(launch, OMP2GPU_ALL_BLOCKS, visitor, NULL);
}

void omp2gpu_keep_overwritten(omp2gpu_launch *launch) {
    visit_overwritten(launch, fetch_written);
    omp2gpu_flush_to_host(launch->loop->site);
}

void omp2gpu_drop_overwritten(omp2gpu_launch *launch) {
    visit_overwritten(launch, drop_written);
}

static void fetch_all(omp2gpu_block *block) {
    omp2gpu_block_fetch(block, OMP2GPU_ONLY(block->node.span));
}

static void fetch_reached(void *unused, omp2gpu_block *block, omp2gpu_view reads,
                          omp2gpu_view writes) {
    (void)unused, (void)reads, (void)writes;
    fetch_all(block);
}

void omp2gpu_queue_nonresident(omp2gpu_launch *launch) {
    omp2gpu_shared_merge(launch->loop->site);
    if (launch->is_repeated) {
        return;
    }
    OMP2GPU_EACH(need, launch->needs) {
        if (!omp2gpu_is_resident(need->block)) {
            fetch_all(need->block);
        }
    }
    omp2gpu_reachable_visit(launch, OMP2GPU_NONRESIDENT_BLOCKS, fetch_reached, NULL);
}
