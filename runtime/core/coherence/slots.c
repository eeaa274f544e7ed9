/* Kernels never store pointers, so the host's value of a recorded slot is right even where the
 * block counts as stale. The device's value then follows from it, and need not be kept.
 * SPDX-License-Identifier: 0BSD
 */
#include "slots.h"

#include "slab.h"

/* The index of the first run that ends above `address`. */
static size_t first_run(const omp2gpu_block *block, long address) {
    size_t first = 0;
    for (size_t count = block->slots.count; count > 0;) {
        size_t half = count / 2;
        bool is_below = block->slots.at[first + half].span.high <= address;
        first += is_below ? half + 1 : 0;
        count = is_below ? count - half - 1 : half;
    }
    return first;
}

static bool starts_below(const omp2gpu_block *block, size_t index, long address) {
    return index < block->slots.count && block->slots.at[index].span.low < address;
}

/* The slots that `span` touches. */
static omp2gpu_span widened(omp2gpu_span span) {
    return (omp2gpu_span){span.low & -OMP2GPU_SLOT_BYTES,
                          omp2gpu_round_up(span.high, OMP2GPU_SLOT_BYTES)};
}

bool omp2gpu_slots_touch(const omp2gpu_block *block, omp2gpu_span span) {
    return starts_below(block, first_run(block, span.low), span.high);
}

/* Drops the slots in `gone` from the record, and returns whether there were any. */
static bool cut_out(omp2gpu_block *block, const omp2gpu_spans *gone) {
    static OMP2GPU_LIST(omp2gpu_slot_run) kept;
    omp2gpu_span hull = omp2gpu_view_hull(OMP2GPU_VIEW(*gone));
    size_t first = first_run(block, hull.low), end = first;
    bool found = false;
    kept.count = 0;
    for (; starts_below(block, end, hull.high); end++) {
        for (omp2gpu_slot_run rest = block->slots.at[end]; !omp2gpu_is_empty(rest.span);) {
            omp2gpu_span part =
                omp2gpu_common(rest.span, omp2gpu_spans_around(gone, rest.span.low));
            if (omp2gpu_spans_touch(gone, part)) {
                found = true;
            } else {
                OMP2GPU_PUSH(kept, (omp2gpu_slot_run){part, rest.shift});
            }
            rest.span.low = part.high;
        }
    }
    if (found) {
        size_t tail = block->slots.count - end;
        block->slots.count = first + kept.count + tail;
        OMP2GPU_RESERVE(block->slots, block->slots.count);
        memmove(block->slots.at + first + kept.count, block->slots.at + end,
                tail * sizeof *kept.at);
        OMP2GPU_EACH(run, kept) {
            block->slots.at[first++] = *run;
        }
    }
    return found;
}

/* Slots that are uploaded anew leave the host's stale bytes, since its pointers are right. */
static void renew(omp2gpu_block *block, const omp2gpu_spans *changed) {
    block->slab->layout_changes += cut_out(block, changed);
    if (omp2gpu_spans_add(&block->device_stale, OMP2GPU_VIEW(*changed))) {
        omp2gpu_spans_remove(&block->host_stale, OMP2GPU_VIEW(*changed), NULL);
        omp2gpu_block_forget_settled(block);
    }
}

static struct {
    OMP2GPU_LIST(omp2gpu_slot_run) runs;
    omp2gpu_spans bytes;
} news;

static void note_new(omp2gpu_span span, uint64_t shift) {
    if (!omp2gpu_is_empty(span)) {
        OMP2GPU_PUSH(news.runs, (omp2gpu_slot_run){span, shift});
        omp2gpu_spans_append(&news.bytes, span);
    }
}

static void note_unrecorded(const omp2gpu_block *block, omp2gpu_slot_run rest) {
    size_t index = first_run(block, rest.span.low);
    for (; starts_below(block, index, rest.span.high); index++) {
        const omp2gpu_slot_run *known = &block->slots.at[index];
        if (known->shift == rest.shift) {
            note_new((omp2gpu_span){rest.span.low, known->span.low}, rest.shift);
            rest.span.low = known->span.high;
        }
    }
    note_new(rest.span, rest.shift);
}

static int by_address(const void *a, const void *b) {
    return omp2gpu_order(((const omp2gpu_slot_run *)a)->span.low,
                         ((const omp2gpu_slot_run *)b)->span.low);
}

void omp2gpu_slots_record(omp2gpu_block *block, const omp2gpu_slot_run *runs, size_t count) {
    news.runs.count = news.bytes.count = 0;
    for (size_t index = 0; index < count; index++) {
        note_unrecorded(block, runs[index]);
    }
    if (news.runs.count > 0) {
        renew(block, &news.bytes);
        OMP2GPU_RESERVE(block->slots, block->slots.count + news.runs.count);
        OMP2GPU_EACH(run, news.runs) {
            block->slots.at[block->slots.count++] = *run;
        }
        OMP2GPU_SORT(block->slots, by_address);
    }
}

void omp2gpu_slots_forget_stale(omp2gpu_block *block, omp2gpu_span span) {
    static omp2gpu_spans forgotten;
    forgotten.count = 0;
    span = widened(span);
    size_t index = first_run(block, span.low);
    for (; starts_below(block, index, span.high); index++) {
        omp2gpu_span rest = omp2gpu_common(span, block->slots.at[index].span);
        while (!omp2gpu_is_empty(rest)) {
            omp2gpu_span part =
                omp2gpu_common(rest, omp2gpu_spans_around(&block->device_stale, rest.low));
            if (omp2gpu_spans_touch(&block->device_stale, part)) {
                omp2gpu_spans_append(&forgotten, widened(part));
            }
            rest.low = part.high;
        }
    }
    if (forgotten.count > 0) {
        renew(block, &forgotten);
    }
}

/* A slot that no longer holds its device address has been reused for data, which comes home. */
static inline void edit_slot(long slot, uint64_t shift, omp2gpu_span part, char *copy,
                             bool restores) {
    uint64_t value;
    memcpy(&value, (const void *)slot, sizeof value);
    value += shift;
    const char *translated = (const char *)&value + (part.low - slot);
    size_t bytes = (size_t)omp2gpu_length(part);
    if (!restores) {
        memcpy(copy, translated, bytes);
    } else if (memcmp(copy, translated, bytes) == 0) {
        memcpy(copy, (const void *)part.low, bytes);
    }
}

/* Whole slots have a call of their own, in which the size is a constant. */
static void edit(const omp2gpu_block *block, omp2gpu_span span, char *staged, bool restores) {
    for (size_t index = first_run(block, span.low); starts_below(block, index, span.high);
         index++) {
        omp2gpu_slot_run run = block->slots.at[index];
        omp2gpu_span slots = widened(omp2gpu_common(span, run.span));
        for (long slot = slots.low; slot < slots.high; slot += OMP2GPU_SLOT_BYTES) {
            omp2gpu_span whole = {slot, slot + OMP2GPU_SLOT_BYTES};
            if (omp2gpu_includes(span, whole)) {
                edit_slot(slot, run.shift, whole, staged + (slot - span.low), restores);
            } else {
                omp2gpu_span part = omp2gpu_common(span, whole);
                edit_slot(slot, run.shift, part, staged + (part.low - span.low), restores);
            }
        }
    }
}

void omp2gpu_slots_translate(const omp2gpu_block *block, omp2gpu_span span, char *staged) {
    edit(block, span, staged, false);
}

void omp2gpu_slots_restore(const omp2gpu_block *block, omp2gpu_span span, char *staged) {
    edit(block, span, staged, true);
}
