/* Kernels never store pointers, so the host's value of a recorded slot is right even where the
 * block counts as stale.
 * SPDX-License-Identifier: 0BSD
 */
#include "slots.h"

#include "slab.h"

static omp2gpu_span span_of(const omp2gpu_slot *slot) {
    return (omp2gpu_span){slot->address, slot->address + OMP2GPU_SLOT_BYTES};
}

/* The index of the first slot that ends above `address`. */
static size_t first_slot(const omp2gpu_block *block, long address) {
    size_t first = 0;
    for (size_t count = block->slots.count; count > 0;) {
        size_t half = count / 2;
        bool is_below = span_of(&block->slots.at[first + half]).high <= address;
        first += is_below ? half + 1 : 0;
        count = is_below ? count - half - 1 : half;
    }
    return first;
}

static const omp2gpu_slot *slot_at(const omp2gpu_block *block, long address) {
    size_t index = first_slot(block, address);
    bool found = index < block->slots.count && block->slots.at[index].address == address;
    return found ? &block->slots.at[index] : NULL;
}

bool omp2gpu_is_slot(const omp2gpu_block *block, long address) {
    return slot_at(block, address) != NULL;
}

static int by_address(const void *a, const void *b) {
    return omp2gpu_order(((const omp2gpu_slot *)a)->address, ((const omp2gpu_slot *)b)->address);
}

/* Slots that are uploaded anew leave the host's stale bytes, since its pointers are right. */
static void make_stale(omp2gpu_block *block, omp2gpu_spans *changed) {
    omp2gpu_spans_tidy(changed);
    omp2gpu_spans_add(&block->device_stale, OMP2GPU_VIEW(*changed));
    omp2gpu_spans_remove(&block->host_stale, OMP2GPU_VIEW(*changed), NULL);
    omp2gpu_block_forget_settled(block);
}

void omp2gpu_slots_record(omp2gpu_block *block, const omp2gpu_slot *slots, size_t count) {
    static omp2gpu_spans changed;
    changed.count = 0;
    /* New slots wait beyond the count, so that the search finds the list in order. */
    size_t end = block->slots.count;
    for (const omp2gpu_slot *slot = slots; slot < slots + count; slot++) {
        omp2gpu_slot *known = (omp2gpu_slot *)slot_at(block, slot->address);
        if (known && known->translated == slot->translated) {
            continue;
        }
        omp2gpu_spans_append(&changed, span_of(slot));
        if (known) {
            *known = *slot;
            block->slab->layout_changes++;
        } else {
            OMP2GPU_RESERVE(block->slots, end + 1);
            block->slots.at[end++] = *slot;
        }
    }
    if (changed.count > 0) {
        block->slots.count = end;
        OMP2GPU_SORT(block->slots, by_address);
        make_stale(block, &changed);
    }
}

void omp2gpu_slots_forget_stale(omp2gpu_block *block, omp2gpu_span span) {
    static omp2gpu_spans forgotten;
    forgotten.count = 0;
    size_t kept = first_slot(block, span.low), next = kept;
    for (; next < block->slots.count && block->slots.at[next].address < span.high; next++) {
        omp2gpu_slot slot = block->slots.at[next];
        if (omp2gpu_spans_touch(&block->device_stale, span_of(&slot))) {
            OMP2GPU_PUSH(forgotten, span_of(&slot));
        } else {
            block->slots.at[kept++] = slot;
        }
    }
    if (forgotten.count > 0) {
        memmove(block->slots.at + kept, block->slots.at + next,
                (block->slots.count - next) * sizeof *block->slots.at);
        block->slots.count -= forgotten.count;
        block->slab->layout_changes++;
        make_stale(block, &forgotten);
    }
}

/* A slot that no longer holds its device address has been reused for data, which comes home. */
static void edit(const omp2gpu_block *block, omp2gpu_span span, char *staged, bool restores) {
    for (size_t index = first_slot(block, span.low); index < block->slots.count; index++) {
        const omp2gpu_slot *slot = &block->slots.at[index];
        omp2gpu_span part = omp2gpu_common(span, span_of(slot));
        if (omp2gpu_is_empty(part)) {
            return;
        }
        char *copy = staged + (part.low - span.low);
        const char *translated = (const char *)&slot->translated + (part.low - slot->address);
        size_t bytes = (size_t)omp2gpu_length(part);
        if (!restores) {
            memcpy(copy, translated, bytes);
        } else if (memcmp(copy, translated, bytes) == 0) {
            memcpy(copy, (const void *)part.low, bytes);
        }
    }
}

void omp2gpu_slots_translate(const omp2gpu_block *block, omp2gpu_span span, char *staged) {
    edit(block, span, staged, false);
}

void omp2gpu_slots_restore(const omp2gpu_block *block, omp2gpu_span span, char *staged) {
    edit(block, span, staged, true);
}
