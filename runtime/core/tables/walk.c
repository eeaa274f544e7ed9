/* A breadth-first search over pairs of a set and a pointer, which ends on cyclic lists too. The
 * pairs are then grouped by block, and their ranges merged into one set of bytes per block.
 * SPDX-License-Identifier: 0BSD
 */
#include "walk.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../coherence/copy.h"
#include "../coherence/slots.h"
#include "locate.h"

typedef struct {
    const omp2gpu_array *array;
    long pointer;
    omp2gpu_block *block;
    omp2gpu_span window;
    /* For a set: where the pointer was found, and whether its links have been followed before. */
    long slot;
    bool is_repeat;
} visit;

/* Something that has been dealt with: `subject` is never null. */
typedef struct {
    const void *subject;
    const omp2gpu_block *block;
    long address;
} mark;

typedef struct {
    omp2gpu_launch *launch;
    omp2gpu_reach *reach;
    OMP2GPU_LIST(visit) visits;
    /* An open-addressed hash table. */
    OMP2GPU_LIST(mark) marks;
    unsigned long first_family;
} search;

static const char *follow_links(search *state, visit from);
static const char *order_slots(omp2gpu_reach *reach);
static void gather_blocks(search *state);

static bool has_links(const omp2gpu_array *array) {
    OMP2GPU_EACH(use, array->uses) {
        if (use->to) {
            return true;
        }
    }
    return false;
}

static int by_pointer(const void *a, const void *b) {
    return omp2gpu_order(((const visit *)a)->pointer, ((const visit *)b)->pointer);
}

const char *omp2gpu_walk(omp2gpu_launch *launch, omp2gpu_reach *reach) {
    static unsigned long next_family = 1;
    search state = {.launch = launch, .reach = reach, .first_family = next_family};
    next_family += launch->array_count;
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (array->block && has_links(array)) {
            OMP2GPU_PUSH(state.visits,
                         (visit){array, array->pointer, array->block, array->window, 0, false});
        }
    }
    /* The slots of plain tables then come out in order. */
    OMP2GPU_SORT(state.visits, by_pointer);
    const char *problem = NULL;
    for (size_t index = 0; !problem && index < state.visits.count; index++) {
        if (!state.visits.at[index].is_repeat) {
            problem = follow_links(&state, state.visits.at[index]);
        }
    }
    problem = problem ? problem : order_slots(reach);
    if (!problem) {
        gather_blocks(&state);
    }
    omp2gpu_delete(state.visits.at);
    omp2gpu_delete(state.marks.at);
    return problem;
}

static mark *place_of(mark *table, size_t capacity, mark wanted) {
    uint64_t hash =
        ((uint64_t)wanted.address + 31 * (uint64_t)wanted.subject) * 0x9e3779b97f4a7c15u;
    size_t index = (hash >> 32) & (capacity - 1);
    while (table[index].subject && memcmp(&table[index], &wanted, sizeof wanted) != 0) {
        index = (index + 1) & (capacity - 1);
    }
    return &table[index];
}

static void enlarge_marks(search *state) {
    size_t capacity = state->marks.capacity ? 4 * state->marks.capacity : 64;
    mark *table = omp2gpu_new(capacity * sizeof *table);
    for (size_t index = 0; index < state->marks.capacity; index++) {
        if (state->marks.at[index].subject) {
            *place_of(table, capacity, state->marks.at[index]) = state->marks.at[index];
        }
    }
    omp2gpu_delete(state->marks.at);
    state->marks.at = table;
    state->marks.capacity = capacity;
}

static bool is_new(search *state, mark wanted) {
    if (2 * state->marks.count >= state->marks.capacity) {
        enlarge_marks(state);
    }
    mark *place = place_of(state->marks.at, state->marks.capacity, wanted);
    if (place->subject) {
        return false;
    }
    *place = wanted;
    state->marks.count++;
    return true;
}

/* An unbounded range means the same bytes for many pointers into one block. */
static bool repeats(search *state, const void *subject, const omp2gpu_use *use, visit from) {
    if (omp2gpu_range_is_bounded(use->range) || from.array->has_extent) {
        return false;
    }
    long first = omp2gpu_shape_of(use->range, from.pointer, from.window).first;
    return !is_new(state, (mark){subject, from.block, first});
}

static long pointer_at(long slot) {
    long value;
    memcpy(&value, (const void *)slot, sizeof value);
    return value;
}

/* Objects of several classes may have a number where one has a pointer. No loop follows that. */
static bool is_no_address(const omp2gpu_array *set, long value) {
    if (set->shifted) {
        return !omp2gpu_is_plausible(value);
    }
    if (value < 4096 || !omp2gpu_is_plausible(value)) {
        return true;
    }
    int before = errno;
    bool is_unmapped = true;
    for (long near = value - 1; near <= value; near++) {
        void *page = (void *)(near & -sysconf(_SC_PAGESIZE));
        is_unmapped &= msync(page, 1, MS_ASYNC) != 0 && errno == ENOMEM;
    }
    errno = before;
    return is_unmapped;
}

/* A pointer that is never used to reach memory may point anywhere, and gets no target. */
static const char *enter_set(search *state, const omp2gpu_array *set, long slot,
                             const omp2gpu_allocation *known, omp2gpu_block **target) {
    long pointer = pointer_at(slot);
    omp2gpu_allocation found;
    if (known) {
        found = *known;
    } else if (!pointer || !omp2gpu_locate(set, pointer, &found)) {
        return !pointer || set->uses.count == 0 || is_no_address(set, pointer)
                   ? NULL
                   : omp2gpu_problem("a pointer in `%s` leads to memory of unknown size",
                                     set->name);
    }
    visit next = {set, pointer, omp2gpu_block_of(&found, set->name), {0, 0}, slot, false};
    OMP2GPU_TRY(omp2gpu_window_of(set, pointer, found.span, &next.window));
    if (!next.block->family && !next.block->slab) {
        next.block->family = state->first_family + set->index;
    }
    /* Only sets with links can form cycles; other repeats are merged later. */
    next.is_repeat = has_links(set) && !is_new(state, (mark){set, NULL, pointer});
    OMP2GPU_PUSH(state->visits, next);
    *target = next.block;
    return NULL;
}

/* Whether all pointers into one block mean the same bytes: all of them. */
static bool takes_whole_blocks(const omp2gpu_array *set) {
    omp2gpu_range whole = OMP2GPU_WHOLE;
    OMP2GPU_EACH(use, set->uses) {
        if (use->to || memcmp(&use->range, &whole, sizeof whole) != 0) {
            return false;
        }
    }
    return !set->has_extent && omp2gpu_is_empty(set->sure);
}

/* The first slot that does not point into `block`. */
static long skip_pointers_into(const omp2gpu_block *block, omp2gpu_span slots) {
    omp2gpu_span bytes = block->node.span;
    while (slots.low < slots.high && bytes.low <= pointer_at(slots.low) &&
           pointer_at(slots.low) < bytes.high) {
        slots.low += OMP2GPU_SLOT_BYTES;
    }
    return slots.low;
}

/* Makes `last` take in `next`, if that continues it. */
static bool joins(omp2gpu_followed *last, const omp2gpu_followed *next) {
    bool is_adjacent = last->block == next->block && last->target == next->target &&
                       last->span.low <= next->span.low && next->span.low <= last->span.high;
    last->span = is_adjacent ? omp2gpu_hull(last->span, next->span) : last->span;
    return is_adjacent;
}

static omp2gpu_span whole_slots(omp2gpu_span span) {
    return (omp2gpu_span){omp2gpu_round_up(span.low, OMP2GPU_SLOT_BYTES),
                          span.high & -OMP2GPU_SLOT_BYTES};
}

static bool holds_device_data(const omp2gpu_block *block, omp2gpu_view bytes) {
    OMP2GPU_EACH(span, bytes) {
        omp2gpu_span rest = whole_slots(*span);
        for (; omp2gpu_spans_touch(&block->host_stale, rest); rest.low += OMP2GPU_SLOT_BYTES) {
            omp2gpu_span slot = {rest.low, rest.low + OMP2GPU_SLOT_BYTES};
            if (omp2gpu_spans_touch(&block->host_stale, slot) &&
                !omp2gpu_slots_touch(block, slot)) {
                return true;
            }
        }
    }
    return false;
}

/* Whether a table rises from the start of an allocation to its very end, as the row starts of a
 * sparse matrix do. Its pointers have then not been moved out of that. */
static bool cuts_one_allocation(omp2gpu_span table, omp2gpu_allocation *found) {
    table = whole_slots(table);
    long last = table.high - OMP2GPU_SLOT_BYTES;
    if (last - table.low < 2 * OMP2GPU_SLOT_BYTES || !omp2gpu_is_plausible(pointer_at(table.low)) ||
        !omp2gpu_registry_at(pointer_at(table.low), found) ||
        found->span.low != pointer_at(table.low) || found->span.high != pointer_at(last)) {
        return false;
    }
    while (table.low < last && pointer_at(table.low) <= pointer_at(table.low + OMP2GPU_SLOT_BYTES)) {
        table.low += OMP2GPU_SLOT_BYTES;
    }
    return table.low == last;
}

/* The rows of a sparse matrix may be millions of pointers into one block. */
static const char *follow_slots(search *state, omp2gpu_block *block, omp2gpu_view slots,
                                const omp2gpu_array *set) {
    if (holds_device_data(block, slots)) {
        omp2gpu_block_fetch(block, slots);
        omp2gpu_flush_to_host(state->launch->loop->site);
    }
    omp2gpu_reach *reach = state->reach;
    omp2gpu_block *entered = NULL;
    omp2gpu_allocation rows;
    bool is_cut = set->shifted && cuts_one_allocation(block->node.span, &rows);
    bool may_skip = takes_whole_blocks(set) && (is_cut || !set->shifted);
    OMP2GPU_EACH(span, slots) {
        for (omp2gpu_span rest = whole_slots(*span); !omp2gpu_is_empty(rest);) {
            long end = may_skip && entered ? skip_pointers_into(entered, rest) : rest.low;
            omp2gpu_followed run = {block, entered, {rest.low, end}};
            if (end > rest.low) {
                reach->overlaps.crossing[omp2gpu_set_number(set)] |= omp2gpu_set_bit(set);
            } else {
                run = (omp2gpu_followed){block, NULL, {end, end + OMP2GPU_SLOT_BYTES}};
                OMP2GPU_TRY(enter_set(state, set, end, is_cut ? &rows : NULL, &run.target));
                entered = run.target ? run.target : entered;
            }
            if (reach->slots.count == 0 || !joins(&reach->slots.at[reach->slots.count - 1], &run)) {
                OMP2GPU_PUSH(reach->slots, run);
            }
            rest.low = run.span.high;
        }
    }
    return NULL;
}

static bool is_first_link_to(const omp2gpu_array *array, const omp2gpu_use *link) {
    const omp2gpu_use *first = array->uses.at;
    while (first->to != link->to) {
        first++;
    }
    return first == link;
}

/* The links of a stencil overlap, so all that lead to one set are followed together. */
static const char *follow_links_to(search *state, visit from, const omp2gpu_array *set) {
    static omp2gpu_spans slots;
    slots.count = 0;
    OMP2GPU_EACH(use, from.array->uses) {
        if (use->to != set || repeats(state, &use->to, use, from)) {
            continue;
        }
        omp2gpu_shape shape = omp2gpu_shape_of(use->range, from.pointer, from.window);
        if ((from.pointer | use->range.offset | shape.pitch | shape.plane_pitch) %
            OMP2GPU_SLOT_BYTES) {
            return omp2gpu_problem("the pointers in `%s` are not aligned", from.array->name);
        }
        omp2gpu_shape_append(&shape, &slots);
    }
    omp2gpu_spans_tidy(&slots);
    return follow_slots(state, from.block, OMP2GPU_VIEW(slots), set);
}

static const char *follow_links(search *state, visit from) {
    OMP2GPU_EACH(use, from.array->uses) {
        if (use->to && is_first_link_to(from.array, use)) {
            OMP2GPU_TRY(follow_links_to(state, from, use->to));
        }
    }
    return NULL;
}

static int by_address(const void *a, const void *b) {
    return omp2gpu_order(((const omp2gpu_followed *)a)->span.low,
                         ((const omp2gpu_followed *)b)->span.low);
}

static const char *order_slots(omp2gpu_reach *reach) {
    OMP2GPU_SORT(reach->slots, by_address);
    size_t kept = 0;
    OMP2GPU_EACH(run, reach->slots) {
        if (kept > 0 && joins(&reach->slots.at[kept - 1], run)) {
            continue;
        }
        if (kept > 0 && reach->slots.at[kept - 1].span.high > run->span.low) {
            return "one pointer is used to reach two allocations";
        }
        reach->slots.at[kept++] = *run;
    }
    reach->slots.count = kept;
    return NULL;
}

static int by_family(const void *left, const void *right) {
    const visit *a = left, *b = right;
    if (a->block == b->block) {
        return omp2gpu_order(a->pointer, b->pointer);
    }
    int order = omp2gpu_order((long)a->block->family, (long)b->block->family);
    return order ? order : omp2gpu_order(a->block->node.span.low, b->block->node.span.low);
}

/* The members of a list's nodes are as little worth telling apart as those of an array's. */
static bool is_thin(const omp2gpu_spans *set) {
    long count = (long)set->count;
    omp2gpu_span hull = omp2gpu_view_hull(OMP2GPU_VIEW(*set));
    return count > 1 && omp2gpu_is_thin((double)count, omp2gpu_spans_bytes_in(set, hull) / count,
                                        omp2gpu_length(hull) / count);
}

static void fill_gaps(omp2gpu_spans *set) {
    set->at[0] = omp2gpu_view_hull(OMP2GPU_VIEW(*set));
    set->count = 1;
}

static void add_block(omp2gpu_reach *reach, omp2gpu_reached reached, const omp2gpu_needs *needs) {
    static omp2gpu_spans reads, writes;
    reads.count = writes.count = 0;
    OMP2GPU_EACH(need, *needs) {
        if (need->access & OMP2GPU_READ) {
            omp2gpu_shape_append(&need->shape, &reads);
        }
        if (need->access & OMP2GPU_OVERWRITE) {
            omp2gpu_shape_append(&need->shape, &writes);
        }
    }
    omp2gpu_spans_tidy(&writes);
    if (omp2gpu_is_resident(reached.block) && is_thin(&writes)) {
        fill_gaps(&writes);
        OMP2GPU_PUSH(reads, writes.at[0]);
    }
    omp2gpu_spans_tidy(&reads);
    if (is_thin(&reads)) {
        fill_gaps(&reads);
    }
    long bytes = omp2gpu_max(omp2gpu_spans_bytes_in(&reads, reached.block->node.span),
                             omp2gpu_spans_bytes_in(&writes, reached.block->node.span));
    for (uint64_t rest = reached.sets; rest; rest &= rest - 1) {
        reach->bytes[__builtin_ctzll(rest)] += bytes;
    }
    reached.first_span = reach->spans.count;
    reached.reads = reads.count;
    reached.writes = writes.count;
    OMP2GPU_EACH(span, reads) {
        OMP2GPU_PUSH(reach->spans, *span);
    }
    OMP2GPU_EACH(span, writes) {
        OMP2GPU_PUSH(reach->spans, *span);
    }
    OMP2GPU_PUSH(reach->blocks, reached);
}

/* A single pointer's uses are among the launch's own needs. */
static void gather_blocks(search *state) {
    static omp2gpu_needs needs;
    static omp2gpu_rows rows;
    uint64_t sets = 0;
    OMP2GPU_SORT(state->visits, by_family);
    OMP2GPU_EACH(next, state->visits) {
        if (next->array->role == OMP2GPU_POINTER_SET) {
            sets |= omp2gpu_set_bit(next->array);
            OMP2GPU_PUSH(rows,
                         omp2gpu_row_of(next->array, next->slot, next->pointer, next->window));
            OMP2GPU_EACH(use, next->array->uses) {
                if (!next->is_repeat && !repeats(state, use, use, *next)) {
                    omp2gpu_append_needs(use, next->pointer, next->block, next->window, &needs);
                }
            }
        }
        if (next + 1 == state->visits.at + state->visits.count || next[1].block != next->block) {
            add_block(state->reach, (omp2gpu_reached){.block = next->block, .sets = sets}, &needs);
            omp2gpu_note_overlaps(&state->reach->overlaps, &rows);
            needs.count = rows.count = sets = 0;
        }
    }
}
