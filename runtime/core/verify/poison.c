/* The host's stale numbers are replaced by huge ones, positive in one run and negative in another,
 * so that they fall on both sides of any test. A program that fetches all that it reads prints the
 * same as without.
 *
 * A launch's ranges may hold more than its kernels write, and the host may rightly read that. So a
 * number is replaced only if the kernels surely set it, or if it is no longer the device's.
 *
 * SPDX-License-Identifier: 0BSD
 */
#include "poison.h"

#include "../coherence/block.h"

typedef struct {
    const omp2gpu_block *block;
    bool has_poisoned;
} progress;

/* Neighbours differ, or two stale numbers would compare equal. */
static void store_poison(const omp2gpu_number *number, int sign) {
    long bytes = number->field->bytes;
    uint64_t bits = omp2gpu_hash(OMP2GPU_HASH_SEED, &number->address, sizeof number->address);
    uint64_t top = 1UL << (8 * bytes - 1);
    /* As a real it is about the square root of the largest, so that sums of them stay finite. */
    bits = (bits & (top / 32 - 1)) | top / 2 | top / 8 | top / 16;
    if (number->field->kind == 'u' && sign < 0) {
        /* Zero is the low end of an unsigned number, and a bool's other value. */
        bits = 0;
    } else if (sign < 0) {
        bits = number->field->kind == 'f' ? bits | top : -bits;
    }
    memcpy((void *)number->address, &bits, (size_t)bytes);
}

/* Pointers are translated on the device, so they always differ there. */
static bool overlaps_pointer(const omp2gpu_block *block, omp2gpu_span bytes) {
    OMP2GPU_EACH(run, block->slots) {
        if (omp2gpu_overlap(run->span, bytes)) {
            return true;
        }
    }
    return false;
}

static bool poison_if_stale(void *context, const omp2gpu_number *number) {
    progress *state = context;
    const omp2gpu_piece *piece = number->piece;
    omp2gpu_span bytes = {number->address, number->address + number->field->bytes};
    bool is_plain = piece->fields_end == piece->fields + 1 && piece->fields->stride == piece->fields->bytes;
    bool is_set = !omp2gpu_spans_touch(&piece->reads, bytes) ||
                  !omp2gpu_is_same(number, (const void *)bytes.low, omp2gpu_on_device(number));
    if (is_set && omp2gpu_spans_cover(&state->block->host_stale, bytes) &&
        !(is_plain && overlaps_pointer(state->block, bytes))) {
        store_poison(number, omp2gpu_verify_request()->poison);
        state->has_poisoned = true;
    }
    return true;
}

/* The name ends with a tab, and so does each in the list. */
static bool is_listed(const char *name, const char *list) {
    size_t length = strcspn(name, "\t") + 1;
    for (; *list; list += strcspn(list, "\t") + 1) {
        if (strncmp(list, name, length) == 0) {
            return true;
        }
    }
    return false;
}

static void report_once(const omp2gpu_tally *tally, const omp2gpu_field *field) {
    static OMP2GPU_LIST(const char *) names;
    OMP2GPU_EACH(name, names) {
        if (*name == field->name) {
            return;
        }
    }
    OMP2GPU_PUSH(names, field->name);
    omp2gpu_write_poisoned(tally, field);
}

void omp2gpu_poison(const omp2gpu_tally *tally, const omp2gpu_piece *piece) {
    const char *only = omp2gpu_verify_request()->poisoned_arrays;
    progress state = {piece->is_in_block ? omp2gpu_block_first(piece->hull) : NULL, false};
    if (state.block && (!*only || is_listed(piece->fields->name, only))) {
        omp2gpu_each_number(piece, OMP2GPU_VIEW(piece->writes), poison_if_stale, &state);
    }
    if (state.has_poisoned) {
        report_once(tally, piece->fields);
    }
}
