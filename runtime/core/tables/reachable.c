/* A remembered walk is good while none of its slabs has lost a block or had a pointer changed.
 * Only then may its blocks be looked at, since they may have been freed. Within a good walk,
 * only the slabs in which the host has interfered need their ranges applied again.
 *
 * A walk is fresh until its first run on the device. One whose loop ran on the CPU instead is
 * remembered with a snapshot, so that choosing the CPU again does not cost a walk.
 * SPDX-License-Identifier: 0BSD
 */
#include "reachable.h"

#include "../coherence/slab.h"
#include "../coherence/slots.h"
#include "snapshot.h"

enum { WALKS_PER_LOOP = 48 };

/* One use that the walk depends on. It has no padding, so that memcmp compares it. */
typedef struct {
    struct {
        long array, to, flags, pointer;
        omp2gpu_span window;
    } subject;
    omp2gpu_range range;
} term;

typedef OMP2GPU_LIST(term) terms;

/* The reached blocks from `first` up to `end`, which share a slab. */
typedef struct {
    omp2gpu_slab *slab;
    unsigned long layout_changes, interferences;
    size_t first, end;
    bool resident;
    long written_bytes;
} group;

typedef struct omp2gpu_reachable {
    terms key;
    omp2gpu_reach reach;
    /* Empty while it is fresh. Then the blocks are ordered by slab. */
    OMP2GPU_LIST(group) groups;
    omp2gpu_snapshot snapshot;
} reachable;

static bool is_fresh(const reachable *any) { return any && any->groups.count == 0; }

static void destroy(reachable *gone) {
    omp2gpu_delete(gone->key.at);
    omp2gpu_delete(gone->reach.blocks.at);
    omp2gpu_delete(gone->reach.spans.at);
    omp2gpu_delete(gone->reach.slots.at);
    omp2gpu_delete(gone->groups.at);
    omp2gpu_delete(gone->snapshot.pointers);
    omp2gpu_delete(gone);
}

/* Returns whether there is any link. */
static bool write_key(const omp2gpu_launch *launch, terms *key) {
    bool has_links = false;
    key->count = 0;
    OMP2GPU_EACH_ARRAY(array, launch) {
        bool is_set = array->role == OMP2GPU_POINTER_SET;
        OMP2GPU_EACH(use, array->uses) {
            if (is_set || (use->to && array->block)) {
                long flags = use->access | use->sure * OMP2GPU_MUST_ACCESS;
                OMP2GPU_PUSH(*key, (term){{(long)array->index, use->to ? (long)use->to->index : -1,
                                           4 * flags + 2 * array->far_below + array->shifted,
                                           array->pointer,
                                           is_set ? array->extent : array->window},
                                          use->range});
                has_links |= !is_set;
            }
        }
    }
    return has_links;
}

static bool term_includes(const term *outer, const term *inner) {
    if (memcmp(&outer->subject, &inner->subject, sizeof outer->subject) != 0) {
        return false;
    }
    if (memcmp(&outer->range, &inner->range, sizeof outer->range) == 0) {
        return true;
    }
    bool is_shifted = outer->subject.flags % 2;
    if (is_shifted || !omp2gpu_range_is_bounded(outer->range) ||
        !omp2gpu_range_is_bounded(inner->range)) {
        return false;
    }
    omp2gpu_shape large = omp2gpu_shape_of(outer->range, 0, OMP2GPU_EVERYWHERE);
    omp2gpu_shape small = omp2gpu_shape_of(inner->range, 0, OMP2GPU_EVERYWHERE);
    /* Ranges that lie below their pointer may mean another block. */
    return omp2gpu_shape_includes(&large, &small) && (large.hull.high > 0) == (small.hull.high > 0);
}

static bool is_settled(const group *blocks) {
    return blocks->interferences == blocks->slab->interferences;
}

/* A walk of larger ranges serves as well, if it needs nothing done. */
static bool serves(const reachable *known, const terms *key) {
    if (known->key.count != key->count) {
        return false;
    }
    if (memcmp(known->key.at, key->at, key->count * sizeof *key->at) == 0) {
        return true;
    }
    for (size_t index = 0; index < key->count; index++) {
        if (is_fresh(known) || !term_includes(&known->key.at[index], &key->at[index])) {
            return false;
        }
    }
    OMP2GPU_EACH(blocks, known->groups) {
        if (!blocks->resident || !is_settled(blocks)) {
            return false;
        }
    }
    return true;
}

static bool is_intact(const reachable *known) {
    OMP2GPU_EACH(blocks, known->groups) {
        if (blocks->layout_changes != blocks->slab->layout_changes) {
            return false;
        }
    }
    return true;
}

static void refresh(void *launch, omp2gpu_block *block, omp2gpu_view reads, omp2gpu_view writes) {
    (void)reads, (void)writes;
    omp2gpu_block_refresh(block, ((omp2gpu_launch *)launch)->serial);
}

/* Makes it the launch's walk if it is still good. */
static bool adopt(omp2gpu_launch *launch, reachable *known) {
    if (is_fresh(known) ? !omp2gpu_snapshot_holds(&known->snapshot, &known->reach)
                        : !is_intact(known)) {
        return false;
    }
    launch->reachable = known;
    omp2gpu_reachable_visit(launch, OMP2GPU_NONRESIDENT_BLOCKS, refresh, launch);
    launch->reachable = is_intact(known) ? known : NULL;
    return launch->reachable != NULL;
}

static reachable *take_remembered(omp2gpu_loop_state *loop, size_t index) {
    reachable **place = loop->walks.at + index, *taken = *place;
    memmove(place, place + 1, (--loop->walks.count - index) * sizeof *place);
    return taken;
}

static void remember(omp2gpu_loop_state *loop, reachable *latest) {
    if (loop->walks.count == WALKS_PER_LOOP) {
        destroy(take_remembered(loop, WALKS_PER_LOOP - 1));
    }
    OMP2GPU_RESERVE(loop->walks, loop->walks.count + 1);
    memmove(loop->walks.at + 1, loop->walks.at, loop->walks.count++ * sizeof latest);
    loop->walks.at[0] = latest;
}

static const char *walk_anew(omp2gpu_launch *launch, const terms *key) {
    reachable *fresh = launch->reachable = omp2gpu_new(sizeof *fresh);
    OMP2GPU_EACH(next, *key) {
        OMP2GPU_PUSH(fresh->key, *next);
    }
    OMP2GPU_TRY(omp2gpu_walk(launch, &fresh->reach));
    omp2gpu_reachable_visit(launch, OMP2GPU_NONRESIDENT_BLOCKS, refresh, launch);
    return NULL;
}

const char *omp2gpu_reachable_find(omp2gpu_launch *launch) {
    static terms key;
    if (!write_key(launch, &key)) {
        return NULL;
    }
    omp2gpu_loop_state *loop = launch->loop;
    for (size_t index = 0; index < loop->walks.count;) {
        if (!serves(loop->walks.at[index], &key)) {
            index++;
            continue;
        }
        reachable *known = take_remembered(loop, index);
        if (adopt(launch, known)) {
            if (!is_fresh(known)) {
                remember(loop, known);
            }
            return NULL;
        }
        destroy(known);
    }
    return walk_anew(launch, &key);
}

void omp2gpu_reachable_release(omp2gpu_launch *launch) {
    reachable *own = launch->reachable;
    if (is_fresh(own) && launch->declined && launch->resolved && launch->temporaries.count == 0) {
        own->snapshot = own->snapshot.pointers ? own->snapshot : omp2gpu_snapshot_of(&own->reach);
        remember(launch->loop, own);
    } else if (is_fresh(own)) {
        destroy(own);
    }
    launch->reachable = NULL;
}

void omp2gpu_reachable_hold(omp2gpu_launch *launch) {
    if (is_fresh(launch->reachable)) {
        OMP2GPU_EACH(reached, launch->reachable->reach.blocks) {
            if (reached->block->slab) {
                reached->block->slab->used = launch->serial;
            }
        }
    } else if (launch->reachable) {
        OMP2GPU_EACH(blocks, launch->reachable->groups) {
            blocks->slab->used = launch->serial;
        }
    }
}

static const char *ask_addresses(const omp2gpu_reach *reach) {
    OMP2GPU_EACH(slot, reach->slots) {
        omp2gpu_buffer *buffer = slot->target ? &slot->target->slab->buffer : NULL;
        if (buffer && !buffer->address) {
            OMP2GPU_TRY(omp2gpu_device_address(buffer->handle, &buffer->address));
        }
    }
    return NULL;
}

static void translate(const omp2gpu_reach *reach) {
    static OMP2GPU_LIST(omp2gpu_slot_run) of_block;
    OMP2GPU_EACH(run, reach->slots) {
        const omp2gpu_block *target = run->target;
        uint64_t shift =
            target ? target->slab->buffer.address + (uint64_t)omp2gpu_device_offset(target, 0) : 0;
        OMP2GPU_PUSH(of_block, (omp2gpu_slot_run){run->span, shift});
        if (run + 1 == reach->slots.at + reach->slots.count || run[1].block != run->block) {
            omp2gpu_slots_record(run->block, of_block.at, of_block.count);
            of_block.count = 0;
        }
    }
}

const char *omp2gpu_reachable_place(omp2gpu_launch *launch) {
    if (!is_fresh(launch->reachable)) {
        return NULL;
    }
    const omp2gpu_reach *reach = &launch->reachable->reach;
    OMP2GPU_EACH(reached, reach->blocks) {
        OMP2GPU_TRY(omp2gpu_slab_place(reached->block, launch->serial, launch->loop->site));
    }
    OMP2GPU_TRY(ask_addresses(reach));
    translate(reach);
    return NULL;
}

static void view_spans(const omp2gpu_reach *reach, const omp2gpu_reached *reached,
                       omp2gpu_view *reads, omp2gpu_view *writes) {
    const omp2gpu_span *first = reach->spans.at ? reach->spans.at + reached->first_span : NULL;
    *reads = (omp2gpu_view){first, reached->reads};
    *writes = (omp2gpu_view){first ? first + reached->reads : NULL, reached->writes};
}

static void visit_blocks(const omp2gpu_reach *reach, size_t first, size_t end, bool resident_too,
                         omp2gpu_visitor *visitor, void *context) {
    for (size_t index = first; index < end; index++) {
        const omp2gpu_reached *reached = &reach->blocks.at[index];
        omp2gpu_view reads, writes;
        view_spans(reach, reached, &reads, &writes);
        if (resident_too || !omp2gpu_is_resident(reached->block)) {
            visitor(context, reached->block, reads, writes);
        }
    }
}

void omp2gpu_reachable_visit(omp2gpu_launch *launch, omp2gpu_selection which,
                           omp2gpu_visitor *visitor, void *context) {
    const reachable *own = launch->reachable;
    bool resident_too = which != OMP2GPU_NONRESIDENT_BLOCKS;
    if (is_fresh(own)) {
        visit_blocks(&own->reach, 0, own->reach.blocks.count, resident_too, visitor, context);
    } else if (own) {
        OMP2GPU_EACH(blocks, own->groups) {
            if (which == OMP2GPU_UNSETTLED_BLOCKS ? !is_settled(blocks)
                                                  : resident_too || !blocks->resident) {
                visit_blocks(&own->reach, blocks->first, blocks->end, true, visitor, context);
            }
        }
    }
}

static int by_place(const void *left, const void *right) {
    const omp2gpu_block *a = ((const omp2gpu_reached *)left)->block;
    const omp2gpu_block *b = ((const omp2gpu_reached *)right)->block;
    int order = omp2gpu_order((long)a->slab, (long)b->slab);
    return order ? order : omp2gpu_order(a->offset, b->offset);
}

static void form_groups(reachable *fresh) {
    OMP2GPU_SORT(fresh->reach.blocks, by_place);
    for (size_t index = 0; index < fresh->reach.blocks.count; index++) {
        const omp2gpu_block *block = fresh->reach.blocks.at[index].block;
        if (index == 0 || fresh->groups.at[fresh->groups.count - 1].slab != block->slab) {
            OMP2GPU_PUSH(fresh->groups, (group){block->slab, block->slab->layout_changes, 0, index,
                                                index, omp2gpu_is_resident(block), 0});
        }
        group *last = &fresh->groups.at[fresh->groups.count - 1];
        omp2gpu_view reads, writes;
        view_spans(&fresh->reach, &fresh->reach.blocks.at[last->end++], &reads, &writes);
        OMP2GPU_EACH(span, writes) {
            last->written_bytes += omp2gpu_length(*span);
        }
    }
    omp2gpu_delete(fresh->snapshot.pointers);
    fresh->snapshot.pointers = NULL;
    omp2gpu_delete(fresh->reach.slots.at);
    memset(&fresh->reach.slots, 0, sizeof fresh->reach.slots);
}

void omp2gpu_reachable_settle(omp2gpu_launch *launch) {
    if (is_fresh(launch->reachable)) {
        form_groups(launch->reachable);
        remember(launch->loop, launch->reachable);
    }
    if (launch->reachable) {
        OMP2GPU_EACH(blocks, launch->reachable->groups) {
            blocks->interferences = blocks->slab->interferences;
        }
    }
}

static const omp2gpu_reached *find_reached(const reachable *own, omp2gpu_block *block) {
    if (!is_fresh(own)) {
        omp2gpu_reached wanted = {.block = block};
        return bsearch(&wanted, own->reach.blocks.at, own->reach.blocks.count, sizeof wanted,
                       by_place);
    }
    OMP2GPU_EACH(reached, own->reach.blocks) {
        if (reached->block == block) {
            return reached;
        }
    }
    return NULL;
}

bool omp2gpu_reachable_reaches(const omp2gpu_array *set, omp2gpu_block *block, omp2gpu_view *reads,
                             omp2gpu_view *writes) {
    const reachable *own = set->launch->reachable;
    const omp2gpu_reached *found = own && block ? find_reached(own, block) : NULL;
    if (found && reads) {
        view_spans(&own->reach, found, reads, writes);
    }
    return found && (found->sets & omp2gpu_set_bit(set));
}

const omp2gpu_overlaps *omp2gpu_reachable_overlaps(const omp2gpu_launch *launch) {
    static const omp2gpu_overlaps none;
    return launch->reachable ? &launch->reachable->reach.overlaps : &none;
}

long omp2gpu_reachable_size_of(const omp2gpu_array *set) {
    const reachable *own = set->launch->reachable;
    return own ? own->reach.bytes[omp2gpu_set_number(set)] : 0;
}

long omp2gpu_reachable_results_on_device(const omp2gpu_launch *launch) {
    long bytes = 0;
    if (launch->reachable) {
        OMP2GPU_EACH(blocks, launch->reachable->groups) {
            bytes += blocks->resident && is_settled(blocks) ? blocks->written_bytes : 0;
        }
    }
    return bytes;
}
