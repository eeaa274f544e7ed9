/* A sweep over a block's rows by address, which keeps the one of each set that reaches furthest.
 * SPDX-License-Identifier: 0BSD
 */
#include "overlaps.h"

omp2gpu_row omp2gpu_row_of(const omp2gpu_array *set, long slot, long pointer, omp2gpu_span window) {
    omp2gpu_span used = {pointer + set->bounded.low, pointer + set->bounded.high};
    bool is_known = !set->has_unbounded && omp2gpu_overlap(used, window);
    return (omp2gpu_row){is_known ? omp2gpu_common(used, window) : window, slot,
                         omp2gpu_set_number(set)};
}

static int by_start(const void *a, const void *b) {
    return omp2gpu_order(((const omp2gpu_row *)a)->bytes.low, ((const omp2gpu_row *)b)->bytes.low);
}

static void relate(uint64_t *relation, int a, int b) {
    relation[a] |= (uint64_t)1 << b;
    relation[b] |= (uint64_t)1 << a;
}

void omp2gpu_note_overlaps(omp2gpu_overlaps *overlaps, omp2gpu_rows *rows) {
    const omp2gpu_row *furthest[OMP2GPU_SET_BITS];
    uint64_t seen = 0;
    OMP2GPU_SORT(*rows, by_start);
    OMP2GPU_EACH(row, *rows) {
        for (uint64_t rest = seen; rest; rest &= rest - 1) {
            const omp2gpu_row *other = furthest[__builtin_ctzll(rest)];
            if (other->bytes.high > row->bytes.low) {
                relate(overlaps->sharing, row->set, other->set);
                if (other->slot != row->slot) {
                    relate(overlaps->crossing, row->set, other->set);
                }
            }
        }
        if (!(seen >> row->set & 1) || row->bytes.high > furthest[row->set]->bytes.high) {
            furthest[row->set] = row;
        }
        seen |= (uint64_t)1 << row->set;
    }
}
