/* The loop runs again from the same data: as it is, and then rounding up and down, with the last
 * bits of its inputs changed. A number may differ on the device by a few times as much as that moves
 * it. Sums that cancel move far; counts and other exact results do not move at all.
 *
 * A race moves numbers too. So the loop gets one thread, and where a team shares it, what the plain
 * runs move is held against it.
 *
 * SPDX-License-Identifier: 0BSD
 */
#include "reruns.h"

#include <linux/futex.h>
#include <omp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../coherence/held.h"
#include "../tables/reachable.h"

/* A round is three runs. One number in many escapes a perturbation by chance, but not them all. */
enum { RUNS_IN_ROUND = 3, MOST_RUNS = 12, RUNS_TO_EXPLAIN_ONE = 6, MARGIN = 4, MOST_ULPS = 8, PAGE = 4096 };

static const int roundings[RUNS_IN_ROUND] = {0, 1, -1};

typedef struct {
    omp2gpu_spans spans;
    OMP2GPU_LIST(char) bytes;
} backup;

static backup before, after;
static atomic_int runs;
static size_t first_suspects;
static int programs_levels;

bool omp2gpu_is_rerunning(void) { return runs > 0; }

static void add(backup *copy, omp2gpu_view spans) {
    OMP2GPU_EACH(span, spans) {
        OMP2GPU_PUSH(copy->spans, *span);
    }
}

static void save(backup *copy) {
    omp2gpu_spans_tidy(&copy->spans);
    omp2gpu_holds_remove_from(&copy->spans);
    copy->bytes.count = 0;
    OMP2GPU_EACH(span, copy->spans) {
        size_t bytes = (size_t)omp2gpu_length(*span);
        OMP2GPU_RESERVE(copy->bytes, copy->bytes.count + bytes);
        memcpy(copy->bytes.at + copy->bytes.count, (const void *)span->low, bytes);
        copy->bytes.count += bytes;
    }
}

/* What has not changed may be read-only. */
static void restore(const backup *copy) {
    const char *saved = copy->bytes.at;
    OMP2GPU_EACH(span, copy->spans) {
        for (long at = span->low, end; at < span->high; saved += end - at, at = end) {
            end = omp2gpu_min(omp2gpu_round_up(at + 1, PAGE), span->high);
            if (memcmp((const void *)at, saved, (size_t)(end - at)) != 0) {
                memcpy((void *)at, saved, (size_t)(end - at));
            }
        }
    }
}

static void add_written(void *unused, omp2gpu_block *block, omp2gpu_view reads, omp2gpu_view writes) {
    (void)unused, (void)block, (void)reads;
    add(&before, writes);
}

void omp2gpu_reruns_prepare(omp2gpu_launch *launch) {
    before.spans.count = 0;
    OMP2GPU_EACH(need, launch->needs) {
        if (need->access & OMP2GPU_OVERWRITE) {
            add(&before, omp2gpu_shape_view(&need->shape));
        }
    }
    omp2gpu_reachable_visit(launch, OMP2GPU_ALL_BLOCKS, add_written, NULL);
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (array->role == OMP2GPU_SCRATCH && array->contents == OMP2GPU_RESULT && array->bytes) {
            OMP2GPU_PUSH(before.spans, (omp2gpu_span){array->pointer, array->pointer + array->bytes});
        }
    }
    save(&before);
}

/* Asks the kernel to add zero to a word of the page. */
static bool is_writable(long page) {
    int unused = 0;
    return syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, NULL, page,
                   FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) >= 0;
}

typedef struct {
    long page;
    bool is_writable;
} last_page;

/* A number with few digits was not rounded, and a loop may rely on its exact value. */
static bool nudge(void *context, const omp2gpu_number *number) {
    last_page *last = context;
    long bytes = number->field->bytes, page = number->address / PAGE * PAGE;
    int fraction_bits = bytes == sizeof(float) ? 23 : 52;
    uint64_t bits = 0, exponents = (1UL << (8 * bytes - 1 - fraction_bits)) - 1;
    memcpy(&bits, (const void *)number->address, (size_t)bytes);
    uint64_t exponent = bits >> fraction_bits & exponents, tail = bits & ((1UL << fraction_bits / 3) - 1);
    if (number->field->kind != 'f' || exponent == 0 || exponent >= exponents - 1 || tail == 0) {
        return true;
    }
    *last = page == last->page ? *last : (last_page){page, is_writable(page)};
    if (last->is_writable) {
        uint64_t random = omp2gpu_hash((uint64_t)runs, &number->address, sizeof number->address) >> 20;
        bits += random % (2 * MOST_ULPS + 1) - MOST_ULPS;
        memcpy((void *)number->address, &bits, (size_t)bytes);
    }
    return true;
}

static double larger(double a, double b) { return b > a ? b : a; }

/* A run that ends in an infinity or a NaN shows nothing. */
static void observe(omp2gpu_suspect *suspect, bool was_plain) {
    double value = omp2gpu_real_at(&suspect->number, (const void *)suspect->number.address);
    double moved = value > suspect->plain ? value - suspect->plain : suspect->plain - value;
    moved = omp2gpu_is_finite(moved) ? moved : 0;
    if (was_plain) {
        suspect->by_itself = larger(suspect->by_itself, moved);
        suspect->plain = value;
    } else {
        suspect->by_rounding = larger(suspect->by_rounding, moved);
    }
}

static void drop_explained(omp2gpu_suspects *suspects, bool is_collective) {
    size_t kept = 0;
    OMP2GPU_EACH(suspect, *suspects) {
        bool may_race = is_collective && (runs < MOST_RUNS || 2 * suspect->by_itself > suspect->by_rounding);
        if (may_race || suspect->distance > MARGIN * suspect->by_rounding) {
            suspects->at[kept++] = *suspect;
        }
    }
    suspects->count = kept;
}

static void begin(const omp2gpu_pieces *pieces, size_t suspects, bool is_collective) {
    first_suspects = suspects;
    after.spans.count = 0;
    add(&after, OMP2GPU_VIEW(before.spans));
    OMP2GPU_EACH(piece, *pieces) {
        add(&after, OMP2GPU_VIEW(piece->reads));
    }
    save(&after);
    if (!is_collective) {
        programs_levels = omp_get_max_active_levels();
        omp_set_max_active_levels(0);
    }
}

omp2gpu_rerun omp2gpu_reruns_next(const omp2gpu_pieces *pieces, omp2gpu_suspects *suspects,
                                  bool is_collective) {
    if (runs == 0) {
        begin(pieces, suspects->count, is_collective);
    } else {
        OMP2GPU_EACH(suspect, *suspects) {
            observe(suspect, roundings[(runs - 1) % RUNS_IN_ROUND] == 0);
        }
        drop_explained(suspects, is_collective);
        restore(&after);
    }
    bool is_futile = !is_collective && runs == RUNS_TO_EXPLAIN_ONE && suspects->count == first_suspects;
    if (suspects->count == 0 || runs == MOST_RUNS || is_futile) {
        if (!is_collective) {
            omp_set_max_active_levels(programs_levels);
        }
        runs = 0;
        return (omp2gpu_rerun){false, 0};
    }
    int rounding = roundings[runs++ % RUNS_IN_ROUND];
    restore(&before);
    OMP2GPU_EACH(piece, *pieces) {
        if (rounding) {
            omp2gpu_each_number(piece, OMP2GPU_VIEW(piece->reads), nudge, &(last_page){0});
        }
    }
    return (omp2gpu_rerun){true, rounding};
}
