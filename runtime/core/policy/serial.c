/* A serial loop gains nothing from the device but the copies that it would cause on the CPU: the
 * download of what it reads, and the upload of what it writes. It goes there if those exceed the
 * upload that it needs itself, and comes back for good if the host keeps fetching its results.
 * A kernel whose threads have much to do must also be done sooner than those copies and the CPU.
 *
 * SPDX-License-Identifier: 0BSD
 */
#include "serial.h"

#include "../base/settings.h"
#include "../coherence/copy.h"
#include "../launch/handover.h"
#include "../launch/resolve.h"
#include "../tables/reachable.h"

/* One fetch may be a snapshot now and then, so it takes two in a row. */
enum { WASTED_RUNS = 2, FIRST_RETRY = 32, LARGER_INPUT = 4, TRIES = 1 };

typedef struct {
    int access;
    omp2gpu_spans spans;
} footprint;

static void add_view(footprint *used, int access, omp2gpu_view view) {
    for (size_t index = 0; (used->access & access) && index < view.count; index++) {
        OMP2GPU_PUSH(used->spans, view.at[index]);
    }
}

static void add_reached(void *used, omp2gpu_block *block, omp2gpu_view reads, omp2gpu_view writes) {
    (void)block;
    add_view(used, OMP2GPU_READ, reads);
    add_view(used, OMP2GPU_OVERWRITE, writes);
}

/* The bytes that the loop uses with any of `access`. They are valid until the next call. */
static omp2gpu_view used_bytes(omp2gpu_launch *launch, int access, omp2gpu_selection which) {
    static footprint used;
    used.access = access;
    used.spans.count = 0;
    OMP2GPU_EACH(need, launch->needs) {
        if ((need->access & access) &&
            (which == OMP2GPU_ALL_BLOCKS ||
             !omp2gpu_block_is_settled(need->block, &need->shape, OMP2GPU_READ))) {
            add_view(&used, access, omp2gpu_shape_view(&need->shape));
        }
    }
    omp2gpu_reachable_visit(launch, which, add_reached, &used);
    omp2gpu_spans_tidy(&used.spans);
    return OMP2GPU_VIEW(used.spans);
}

/* How much of `bytes` would have to be copied in this direction. */
static long stale_bytes(omp2gpu_view bytes, omp2gpu_direction direction) {
    long count = 0;
    OMP2GPU_EACH(span, bytes) {
        omp2gpu_span rest = *span;
        omp2gpu_block *block;
        while (!omp2gpu_is_empty(rest) && (block = omp2gpu_block_first(rest))) {
            count += omp2gpu_spans_bytes_in(
                direction == OMP2GPU_TO_HOST ? &block->host_stale : &block->device_stale, rest);
            rest.low = block->node.span.high;
        }
    }
    return count;
}

static long only_on_device(omp2gpu_launch *launch, int access) {
    return stale_bytes(used_bytes(launch, access, OMP2GPU_ALL_BLOCKS), OMP2GPU_TO_HOST);
}

/* What only this loop's runs on the CPU have changed need be uploaded just once. */
static long own_state(omp2gpu_launch *launch) {
    long bytes = 0;
    OMP2GPU_EACH(need, launch->needs) {
        if (need->block->host_writer == launch->loop && (need->access & OMP2GPU_READ)) {
            bytes += omp2gpu_min(omp2gpu_spans_bytes_in(&need->block->device_stale, need->shape.hull),
                                 omp2gpu_shape_bytes(&need->shape));
        }
    }
    return bytes;
}

static bool saves_copies(omp2gpu_launch *launch, long upload) {
    omp2gpu_loop_state *loop = launch->loop;
    if (upload == 0) {
        return loop->serial.was_on_device || loop->bytes_sent > 0 ||
               only_on_device(launch, OMP2GPU_WRITE) > 0;
    }
    /* Nearly breaking even is worth a try: what it uploads may never change again, or the loop that
     * makes it may follow. */
    long saved = only_on_device(launch, OMP2GPU_READ) + loop->bytes_sent;
    long lasting = upload - upload / 4 - own_state(launch);
    return saved > upload || (saved > 0 && saved >= lasting && loop->serial.tries++ < TRIES);
}

/* Whether the host has fetched most of what the last run wrote, and its input is not far larger. */
static bool was_wasted(omp2gpu_launch *launch) {
    long fetched = launch->loop->bytes_fetched, written = 0;
    if (fetched == 0) {
        return false;
    }
    omp2gpu_view results = used_bytes(launch, OMP2GPU_OVERWRITE, OMP2GPU_ALL_BLOCKS);
    OMP2GPU_EACH(span, results) {
        written += omp2gpu_length(*span);
    }
    return 2 * fetched >= written && only_on_device(launch, OMP2GPU_READ) <= LARGER_INPUT * fetched;
}

/* Under `auto` it may have been a converted loop that fetched them, before it moved itself. */
static bool has_given_up(const omp2gpu_loop_state *loop) {
    long runs = loop->host_runs;
    bool retries = omp2gpu_settings()->offload == OMP2GPU_OFFLOAD_AUTO && runs >= FIRST_RETRY &&
                   (runs & (runs - 1)) == 0;
    return loop->serial.wasted_runs >= WASTED_RUNS && !(retries && !loop->serial.was_on_device);
}

/* Such memory returns to the host after each launch. */
static long nonresident_results(const omp2gpu_launch *launch) {
    long bytes = 0;
    OMP2GPU_EACH(need, launch->needs) {
        if ((need->access & OMP2GPU_OVERWRITE) && !omp2gpu_is_resident(need->block)) {
            bytes += omp2gpu_shape_bytes(&need->shape);
        }
    }
    return bytes;
}

static bool returns_much(omp2gpu_launch *launch) {
    long bytes = nonresident_results(launch);
    return bytes > 0 && only_on_device(launch, OMP2GPU_READ) <= LARGER_INPUT * bytes;
}

/* A lone thread of a GPU waits for each of its loads. Those of a nest seldom depend on one another. */
static bool is_soon_done(omp2gpu_launch *launch) {
    static const double seconds_alone = 60e-9, seconds_in_nest = 15e-9, seconds_on_core = 0.3e-9;
    static const double seconds_per_wait = 15e-6, copy_rate = 15e9;
    double bytes = (double)(only_on_device(launch, OMP2GPU_READ) + launch->loop->bytes_sent);
    double saved = bytes / copy_rate + (nonresident_results(launch) > 0 ? -1 : 1) * seconds_per_wait;
    double pace = launch->spread_work ? seconds_in_nest : seconds_alone;
    return launch->sequential_work * pace < saved + launch->spread_work * seconds_on_core;
}

static bool has_all_its_ranges(const omp2gpu_launch *launch) {
    OMP2GPU_EACH_ARRAY(array, launch) {
        bool is_known = array->block && array->block->kind != OMP2GPU_TEMPORARY;
        if (array->uses.count > 0 &&
            !(is_known && omp2gpu_includes(array->window, omp2gpu_from_pointer(array->bounded, array->pointer)))) {
            return false;
        }
    }
    return true;
}

bool omp2gpu_serial_follows_data(omp2gpu_launch *launch) {
    omp2gpu_loop_state *loop = launch->loop;
    if (launch->looks_ahead && !has_all_its_ranges(launch)) {
        return false;
    }
    if (omp2gpu_verify_request()->file) {
        return true;
    }
    if (loop->serial.was_on_device) {
        loop->serial.wasted_runs = was_wasted(launch) ? loop->serial.wasted_runs + 1 : 0;
    }
    if (has_given_up(loop) ||
        (launch->sequential_work ? !is_soon_done(launch) : returns_much(launch))) {
        return false;
    }
    long upload =
        stale_bytes(used_bytes(launch, OMP2GPU_READ, OMP2GPU_UNSETTLED_BLOCKS), OMP2GPU_TO_DEVICE);
    if (!saves_copies(launch, upload)) {
        return false;
    }
    loop->serial.was_on_device = true;
    loop->bytes_fetched = 0;
    return true;
}

static void fetch_reached(void *unused, omp2gpu_block *block, omp2gpu_view reads,
                          omp2gpu_view writes) {
    (void)unused, (void)writes;
    omp2gpu_block_fetch(block, reads);
}

static void write_reached(void *loop, omp2gpu_block *block, omp2gpu_view reads,
                          omp2gpu_view writes) {
    (void)reads;
    if (writes.count > 0) {
        omp2gpu_block_host_writes(block, writes);
        block->host_writer = loop;
    }
}

static void fetch_reads(omp2gpu_launch *launch) {
    OMP2GPU_EACH(need, launch->needs) {
        if ((need->access & OMP2GPU_READ) &&
            omp2gpu_spans_touch(&need->block->host_stale, need->shape.hull)) {
            omp2gpu_block_fetch(need->block, omp2gpu_shape_view(&need->shape));
        }
    }
    omp2gpu_reachable_visit(launch, OMP2GPU_ALL_BLOCKS, fetch_reached, NULL);
    omp2gpu_flush_to_host(launch->loop->site);
}

static void mark_writes(omp2gpu_launch *launch) {
    OMP2GPU_EACH(need, launch->needs) {
        if (need->access & OMP2GPU_OVERWRITE) {
            need->block->host_writer = launch->loop;
            if (!omp2gpu_spans_cover(&need->block->device_stale, need->shape.hull)) {
                omp2gpu_block_host_writes(need->block, omp2gpu_shape_view(&need->shape));
            }
        }
    }
    omp2gpu_reachable_visit(launch, OMP2GPU_ALL_BLOCKS, write_reached, launch->loop);
}

void omp2gpu_serial_hand_to_host(omp2gpu_launch *launch) {
    launch->loop->serial.was_on_device = false;
    launch->loop->bytes_sent = 0;
    if (!omp2gpu_placed_blocks || launch->incomplete || omp2gpu_resolve(launch)) {
        omp2gpu_hand_to_host(launch);
        return;
    }
    fetch_reads(launch);
    mark_writes(launch);
}
