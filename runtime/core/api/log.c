/* Fetches the calls that kernels have left for the host, in the order of their iterations.
 * SPDX-License-Identifier: 0BSD
 */
#include "log.h"

#include <omp.h>
#include <stdio.h>

#include "../coherence/slab.h"

/* A log takes no more than this, and less if nothing is known of its length. */
enum { MOST_BYTES = 256 * OMP2GPU_MIB, GUESSED_BYTES = 32 * OMP2GPU_MIB, GIVE_UP = -1, THREAD_WORD = 2 };

typedef struct {
    omp2gpu_array *records, *count;
    long room, used;
} device_log;

typedef struct {
    omp2gpu_word *records;
    const omp2gpu_word **order;
    long count, done, width;
} record_queue;

/* Each thread's share of a loop has its own. */
static OMP2GPU_LIST(device_log) logs;
static long width;
static bool is_replayed;

/* The thread that has launched reads these once it has let go of the lock. */
static _Thread_local record_queue pending;

long omp2gpu_open_log(omp2gpu_launch *launch, omp2gpu_array **records, omp2gpu_array **count, long most,
                      long words, int flags) {
    long bytes = words * (long)sizeof(omp2gpu_word);
    long room = omp2gpu_min(most, (most == OMP2GPU_TOO_LARGE ? GUESSED_BYTES : MOST_BYTES) / bytes);
    *records = omp2gpu_scratch(launch, (room + 1) * bytes);
    *count = omp2gpu_zeroed_scratch(launch, sizeof(long));
    OMP2GPU_PUSH(logs, (device_log){*records, *count, room, 0});
    width = words;
    is_replayed = flags & OMP2GPU_REPLAYED;
    launch->may_give_up |= room < most || (flags & OMP2GPU_MAY_GIVE_UP);
    launch->has_undescribed_code = is_replayed;
    return room;
}

void omp2gpu_log_forget(void) {
    logs.count = 0;
}

static void drop_pending(void) {
    omp2gpu_delete(pending.records);
    omp2gpu_delete(pending.order);
    memset(&pending, 0, sizeof pending);
}

/* One thread runs an iteration, so its records already lie in order. */
static int by_iteration(const void *one, const void *other) {
    const omp2gpu_word *a = *(const omp2gpu_word *const *)one, *b = *(const omp2gpu_word *const *)other;
    return a->integer != b->integer ? omp2gpu_order(a->integer, b->integer) : (a > b) - (a < b);
}

/* False if one of the records says that its kernel has given up. */
static bool fetch_records(long count) {
    pending.count = count;
    pending.width = width;
    pending.records = omp2gpu_new((size_t)(count * width) * sizeof *pending.records);
    pending.order = omp2gpu_new((size_t)count * sizeof *pending.order);
    omp2gpu_word *next = pending.records;
    OMP2GPU_EACH(log, logs) {
        if (log->used > 0) {
            omp2gpu_fetch(log->records, 0, log->used * width * (long)sizeof *next, next);
            next += log->used * width;
        }
    }
    for (long index = 0; index < count; index++) {
        pending.order[index] = pending.records + index * width;
        if (pending.order[index][1].integer == GIVE_UP) {
            return false;
        }
    }
    omp2gpu_sort(pending.order, (size_t)count, sizeof *pending.order, by_iteration);
    return true;
}

void omp2gpu_log_collect(omp2gpu_launch *launch) {
    long count = 0;
    OMP2GPU_EACH(log, logs) {
        if (!launch->declined) {
            omp2gpu_fetch(log->count, 0, sizeof log->used, &log->used);
            count += log->used;
        }
        if (log->used > log->room) {
            omp2gpu_decline(launch, "it leaves too much for the host to print or to run");
        }
    }
    if (count > 0 && !launch->declined && !fetch_records(count)) {
        omp2gpu_decline(launch, "its recursion went too deep for a kernel, an array, a vector or a row was too long, "
                                "a reduction's initialiser is not neutral, or an extreme met -0.0");
    }
    if (count > 0 && (launch->declined || launch->verified)) {
        drop_pending();
    }
}

void omp2gpu_log_prepare_replay(omp2gpu_launch *launch) {
    if (logs.count > 0 && is_replayed && pending.count > 0) {
        omp2gpu_slabs_host_access(OMP2GPU_WRITE, launch->loop->site);
    }
}

const omp2gpu_word *omp2gpu_next_record(void) {
    if (pending.done < pending.count) {
        return pending.order[pending.done++];
    }
    if (pending.records) {
        drop_pending();
    }
    return NULL;
}

static record_queue records_of(const record_queue *all, int thread) {
    record_queue own = {.width = all->width};
    size_t bytes = (size_t)all->width * sizeof *own.records, count = 0;
    for (long index = 0; index < all->count; index++) {
        count += all->order[index][THREAD_WORD].integer == thread;
    }
    if (count > 0) {
        own.records = omp2gpu_new(count * bytes);
        own.order = omp2gpu_new(count * sizeof *own.order);
    }
    for (long index = 0; (size_t)own.count < count; index++) {
        if (all->order[index][THREAD_WORD].integer == thread) {
            own.order[own.count] = memcpy(own.records + own.count * own.width, all->order[index], bytes);
            own.count++;
        }
    }
    return own;
}

/* The master has launched, but any thread may be the one that offers a place to say where they are. */
void omp2gpu_deal_records(void) {
    const record_queue *place, **shared;
#pragma omp single copyprivate(shared)
    shared = &place;
    if (omp_get_thread_num() == 0) {
        *shared = &pending;
    }
#pragma omp barrier
    record_queue own = records_of(*shared, omp_get_thread_num());
#pragma omp barrier
    drop_pending();
    pending = own;
}

void omp2gpu_assertion_failed(const char *file, int line, const char *text) {
    fprintf(stderr, "%s:%d: Assertion `%s' failed.\n", file, line, text);
    abort();
}
