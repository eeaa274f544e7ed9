/* Queued pieces become device copies in two steps. Pieces that follow one another in a buffer join
 * into runs. Runs of equal length at a constant distance then join into rectangles, which covers
 * columns, interiors and the same part of many rows alike.
 * SPDX-License-Identifier: 0BSD
 */
#include "copy.h"

#include "../base/settings.h"
#include "exchange.h"
#include "profile.h"
#include "slab.h"
#include "staging.h"

enum { LARGEST_SKIPPED_GAP = 256, LARGEST_PITCH = 1 << 30, LONGEST_PERIOD = 4 };

typedef struct {
    void *buffer;
    long offset;
    omp2gpu_span host;
    omp2gpu_block *block;
} piece;

typedef struct {
    const piece *first, *last;
    long bytes;
} run;

static OMP2GPU_LIST(piece) queues[2];
static OMP2GPU_LIST(run) runs;

static omp2gpu_copy_observer *observe;

void omp2gpu_observe_copies(omp2gpu_copy_observer *observer) { observe = observer; }

static void enqueue(omp2gpu_direction direction, piece rest) {
    while (!omp2gpu_is_empty(rest.host)) {
        long bytes = omp2gpu_min(omp2gpu_length(rest.host), OMP2GPU_CHUNK_BYTES);
        piece part = rest;
        part.host.high = rest.host.low + bytes;
        OMP2GPU_PUSH(queues[direction], part);
        rest.host.low += bytes;
        rest.offset += bytes;
    }
}

void omp2gpu_queue_copy(omp2gpu_direction direction, omp2gpu_block *block, omp2gpu_view bytes) {
    omp2gpu_deferred_precede(direction, block, bytes);
    OMP2GPU_EACH(span, bytes) {
        long offset = omp2gpu_device_offset(block, span->low);
        enqueue(direction, (piece){block->slab->buffer.handle, offset, *span, block});
    }
}

void omp2gpu_queue_scratch(void *buffer, long offset, omp2gpu_span host) {
    enqueue(OMP2GPU_TO_HOST, (piece){buffer, offset, host, NULL});
}

static long end_of(const piece *part) { return part->offset + omp2gpu_length(part->host); }

static int by_place(const void *left, const void *right) {
    const piece *a = left, *b = right;
    int order = omp2gpu_order((long)a->buffer, (long)b->buffer);
    return order ? order : omp2gpu_order(a->offset, b->offset);
}

static int by_length(const void *left, const void *right) {
    const run *a = left, *b = right;
    int order = omp2gpu_order(a->bytes, b->bytes);
    return order ? order : by_place(a->first, b->first);
}

static bool only_padding_between(const piece *a, const piece *b) {
    if (!a->block || !b->block) {
        return !a->block && !b->block;
    }
    return b->block->member == a->block->member + 1 && a->host.high == a->block->node.span.high &&
           b->host.low == b->block->node.span.low;
}

/* An upload may only run over padding. A download may also run over a few unwanted bytes. */
static bool continues(const run *so_far, const piece *next, omp2gpu_direction direction) {
    long gap = next->offset - end_of(so_far->last);
    if (next->buffer != so_far->first->buffer || gap < 0 || gap > LARGEST_SKIPPED_GAP + 16 ||
        end_of(next) - so_far->first->offset > OMP2GPU_CHUNK_BYTES) {
        return false;
    }
    return gap == 0 || only_padding_between(so_far->last, next) ||
           (direction == OMP2GPU_TO_HOST && gap * 64 <= omp2gpu_length(next->host));
}

static void form_runs(omp2gpu_direction direction) {
    OMP2GPU_SORT(queues[direction], by_place);
    runs.count = 0;
    OMP2GPU_EACH(next, queues[direction]) {
        if (runs.count == 0 || !continues(&runs.at[runs.count - 1], next, direction)) {
            OMP2GPU_PUSH(runs, (run){.first = next});
        }
        run *growing = &runs.at[runs.count - 1];
        growing->last = next;
        growing->bytes = end_of(next) - growing->first->offset;
    }
    OMP2GPU_SORT(runs, by_length);
}

/* The rectangle that every `period`th run makes, from the first on. */
static omp2gpu_rectangle rectangle_from(const run *rows, size_t available, size_t period) {
    const piece *corner = rows->first;
    omp2gpu_rectangle shape = {corner->buffer, corner->offset, rows->bytes, 1, rows->bytes};
    for (; (size_t)shape.rows * period < available; shape.rows++) {
        const run *next = &rows[(size_t)shape.rows * period];
        long pitch = next->first->offset - (next - period)->first->offset;
        if (next->first->buffer != shape.buffer || next->bytes != shape.bytes ||
            pitch < shape.bytes || pitch > LARGEST_PITCH ||
            (shape.rows > 1 && pitch != shape.pitch) ||
            (shape.rows + 1) * shape.bytes > OMP2GPU_CHUNK_BYTES) {
            break;
        }
        shape.pitch = pitch;
    }
    return shape;
}

/* The rows that all `period` interleaved rectangles have. */
static long common_rows(const run *rows, size_t available, size_t period) {
    long count = (long)(available / period);
    for (size_t first = 0; first < period && count > 0; first++) {
        count = rectangle_from(rows + first, (size_t)count * period - first, period).rows;
    }
    return count;
}

/* Both edges of a grid, say, give runs that alternate between two rectangles. */
static size_t period_of(const run *rows, size_t available, long *count) {
    size_t best = 1;
    *count = common_rows(rows, available, 1);
    for (size_t period = 2; period <= LONGEST_PERIOD && *count < LONGEST_PERIOD; period++) {
        long found = common_rows(rows, available, period);
        best = found > *count ? period : best;
        *count = omp2gpu_max(found, *count);
    }
    return best;
}

static const char *submit(omp2gpu_direction direction, const run *rows, long count, size_t period) {
    omp2gpu_rectangle shape = rectangle_from(rows, (size_t)count * period, period);
    char *staged;
    OMP2GPU_TRY(omp2gpu_staging_reserve(shape.bytes * shape.rows, &staged));
    for (long row = 0; row < shape.rows; row++) {
        const run *own = &rows[(size_t)row * period];
        for (const piece *part = own->first; part <= own->last; part++) {
            char *place = staged + row * shape.bytes + (part->offset - own->first->offset);
            omp2gpu_staging_add(direction, (omp2gpu_move){part->host, place, part->block});
        }
    }
    if (direction == OMP2GPU_TO_DEVICE) {
        omp2gpu_block_note_upload(rows->first->block);
    }
    return omp2gpu_staging_submit(direction, shape, staged);
}

static const char *submit_queue(omp2gpu_direction direction, omp2gpu_site site) {
    omp2gpu_counts before = omp2gpu_totals;
    omp2gpu_block *block = NULL;
    form_runs(direction);
    for (size_t index = 0; index < runs.count;) {
        long count;
        size_t period = period_of(runs.at + index, runs.count - index, &count);
        for (size_t first = 0; first < period; first++) {
            OMP2GPU_TRY(submit(direction, runs.at + index + first, count, period));
        }
        index += (size_t)count * period;
    }
    OMP2GPU_EACH(part, queues[direction]) {
        omp2gpu_count_copy(site, direction, part->block, part->host);
        block = part->block ? part->block : block;
    }
    if (block && observe) {
        observe(site, direction, block, &before);
    }
    queues[direction].count = 0;
    return NULL;
}

const char *omp2gpu_flush_to_device(omp2gpu_site site) {
    if (queues[OMP2GPU_TO_DEVICE].count == 0) {
        return NULL;
    }
    omp2gpu_batch_begin(site, OMP2GPU_TO_DEVICE);
    const char *problem = submit_queue(OMP2GPU_TO_DEVICE, site);
    if (!problem && omp2gpu_settings()->measures) {
        omp2gpu_await_kernels(site);
    }
    omp2gpu_batch_end(OMP2GPU_TO_DEVICE);
    OMP2GPU_EACH(part, queues[OMP2GPU_TO_DEVICE]) {
        omp2gpu_block_host_writes(part->block, OMP2GPU_ONLY(part->host));
    }
    queues[OMP2GPU_TO_DEVICE].count = 0;
    return problem ? omp2gpu_problem("a copy to the device failed: %s", problem) : NULL;
}

void omp2gpu_await_kernels(omp2gpu_site site) {
    const char *problem = omp2gpu_device_is_busy ? omp2gpu_staging_drain() : NULL;
    if (problem) {
        omp2gpu_fatal(site, "the device failed: %s", problem);
    }
}

void omp2gpu_flush_to_host(omp2gpu_site site) {
    if (queues[OMP2GPU_TO_HOST].count == 0) {
        return;
    }
    omp2gpu_batch_begin(site, OMP2GPU_TO_HOST);
    const char *problem = submit_queue(OMP2GPU_TO_HOST, site);
    problem = problem ? problem : omp2gpu_staging_drain();
    omp2gpu_batch_end(OMP2GPU_TO_HOST);
    if (problem) {
        omp2gpu_fatal(site, "data could not be fetched from the device: %s", problem);
    }
}
