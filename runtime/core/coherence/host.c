/* The calls by which host code announces its accesses.
 *
 * They may come once per element and from many threads. So each thread remembers stretches of
 * memory that need nothing more done, which stays true until the next launch takes memory over.
 *
 * SPDX-License-Identifier: 0BSD
 */
#include "host.h"

#include <errno.h>
#include <stdio.h>

#include "claims.h"
#include "copy.h"
#include "held.h"
#include "prefetch.h"
#include "read_ahead.h"
#include "slab.h"

/* A call takes about as long as a copy of `BYTES_PER_CALL`. */
enum { REMEMBERED_STRETCHES = 16, BYTES_PER_CALL = 128, BYTES_PER_REVIEW = 8 * OMP2GPU_MIB };

/* What a stretch holds: bytes, or pointers given to the calls for whole allocations. */
typedef enum { OF_BYTES, OF_POINTERS, OF_SHIFTED_POINTERS } stretch_kind;

typedef struct {
    omp2gpu_span span;
    stretch_kind kind;
    bool writable;
} stretch;

static _Thread_local struct {
    unsigned long epoch;
    unsigned count;
    stretch at[REMEMBERED_STRETCHES];
} ready;

_Thread_local struct omp2gpu_ready_bytes omp2gpu_ready[2][OMP2GPU_LINES_];

/* The thread is in converted code that converted code called. */
static _Thread_local int is_inside;
static _Thread_local int open_entry_points;

static bool is_idle(void) { return !omp2gpu_placed_blocks && !omp2gpu_own_claims; }

/* Gives the part of `around` for which the thread need make no further claim. */
static omp2gpu_span claim(omp2gpu_span bytes, omp2gpu_span around) {
    return omp2gpu_own_claims ? omp2gpu_common(around, omp2gpu_claim(bytes)) : around;
}

static const stretch *find_ready(stretch wanted) {
    if (ready.epoch != __atomic_load_n(&omp2gpu_epoch, __ATOMIC_ACQUIRE)) {
        return NULL;
    }
    for (unsigned index = 0; index < ready.count && index < REMEMBERED_STRETCHES; index++) {
        const stretch *known = &ready.at[index];
        if (omp2gpu_includes(known->span, wanted.span) && known->kind == wanted.kind &&
            known->writable >= wanted.writable) {
            return known;
        }
    }
    return NULL;
}

static void remember(stretch done) {
    if (ready.epoch != omp2gpu_epoch) {
        ready.epoch = omp2gpu_epoch;
        ready.count = 0;
    }
    ready.at[ready.count++ % REMEMBERED_STRETCHES] = done;
}

/* A call may stand between a failed library call and the program's look at errno. */
static int begin_access(void) {
    int error = errno;
    omp2gpu_lock();
    return error;
}

static void end_access(int error, omp2gpu_site site) {
    omp2gpu_flush_to_host(site);
    omp2gpu_unlock();
    errno = error;
}

void omp2gpu_host_spent(long bytes, int access, omp2gpu_site site) {
    static _Thread_local unsigned long counted_epoch;
    static _Thread_local long spent, next_review;
    unsigned long epoch = __atomic_load_n(&omp2gpu_epoch, __ATOMIC_ACQUIRE);
    if (counted_epoch != epoch) {
        counted_epoch = epoch;
        spent = 0;
        next_review = BYTES_PER_REVIEW;
    }
    spent += bytes;
    if (spent < next_review) {
        return;
    }
    next_review += BYTES_PER_REVIEW;
    int error = begin_access();
    if (!omp2gpu_has_claimants() && spent >= omp2gpu_slabs_bytes_moved_by(access)) {
        omp2gpu_slabs_host_access(access == OMP2GPU_READ ? OMP2GPU_READ : OMP2GPU_WRITE, site);
    }
    end_access(error, site);
}

static bool needs_nothing(const omp2gpu_block *block, bool writes, omp2gpu_span span) {
    return writes ? omp2gpu_spans_cover(&block->device_stale, span)
                  : !omp2gpu_spans_touch(&block->host_stale, span);
}

static void access_shape(omp2gpu_block *block, int access, omp2gpu_shape shape, omp2gpu_site site) {
    if (!omp2gpu_is_empty(shape.hull) &&
        !needs_nothing(block, access != OMP2GPU_READ, shape.hull)) {
        access = omp2gpu_shape_widen(&shape, access);
        omp2gpu_block_host_access(block, access, omp2gpu_shape_view(&shape), site);
        omp2gpu_read_ahead(block, access, &shape, site);
        if (access & OMP2GPU_READ) {
            omp2gpu_prefetch_follow(block);
        }
    }
}

static omp2gpu_block *next_block(const omp2gpu_block *block, omp2gpu_span within) {
    return omp2gpu_block_first((omp2gpu_span){block->node.span.high, within.high});
}

/* The widest stretch around `address`, which has just been dealt with, that needs nothing. */
static omp2gpu_span ready_around(long address, bool writes) {
    omp2gpu_span byte = {address, address + 1};
    const omp2gpu_block *block = omp2gpu_block_first(byte);
    if (!block) {
        return omp2gpu_block_gap(address);
    }
    const omp2gpu_spans *set = writes ? &block->device_stale : &block->host_stale;
    return needs_nothing(block, writes, byte)
               ? omp2gpu_common(omp2gpu_spans_around(set, address), block->node.span)
               : (omp2gpu_span){0, 0};
}

void omp2gpu_host_range(enum omp2gpu_access access, const volatile void *first, long bytes,
                        long rows, long pitch_bytes, const char *file, int line) {
    omp2gpu_host_box(access, first, bytes, rows, pitch_bytes, 1, 0, file, line);
}

void omp2gpu_host_box(enum omp2gpu_access access, const volatile void *first, long bytes, long rows,
                      long pitch_bytes, long planes, long plane_pitch_bytes, const char *file,
                      int line) {
    if (is_idle() || bytes < 1 || rows < 1 || planes < 1) {
        return;
    }
    omp2gpu_site site = {file, line};
    omp2gpu_host_spent(BYTES_PER_CALL, access, site);
    omp2gpu_range range = {0, bytes, rows, pitch_bytes, planes, plane_pitch_bytes};
    long base = (long)first;
    omp2gpu_span hull = rows == 1 && planes == 1 && bytes < OMP2GPU_FAR && base < OMP2GPU_FAR
                            ? (omp2gpu_span){base, base + bytes}
                            : omp2gpu_shape_of(range, base, OMP2GPU_EVERYWHERE).hull;
    bool writes = access != OMP2GPU_READ;
    const stretch *known = find_ready((stretch){hull, OF_BYTES, writes});
    if (known) {
        omp2gpu_ready[writes][line % OMP2GPU_LINES_] =
            (struct omp2gpu_ready_bytes){ready.epoch, known->span.low, known->span.high};
        return;
    }
    int error = begin_access();
    for (omp2gpu_block *block = omp2gpu_block_first(hull); block; block = next_block(block, hull)) {
        access_shape(block, access, omp2gpu_shape_of(range, base, block->node.span), site);
    }
    remember((stretch){claim(hull, ready_around(hull.low, writes)), OF_BYTES, writes});
    end_access(error, site);
}

/* The pointers that mean no other block than `pointer` does. */
static omp2gpu_span pointers_like(long pointer) {
    omp2gpu_span byte = {pointer, pointer + 1};
    const omp2gpu_block *block = omp2gpu_block_first(byte);
    omp2gpu_span around = block ? block->node.span : omp2gpu_block_gap(pointer);
    around.low++;
    return omp2gpu_hull(around, byte);
}

void omp2gpu_host_block(enum omp2gpu_access access, const volatile void *pointer, int shifted,
                        const char *file, int line) {
    long address = (long)pointer;
    if (is_idle() || !pointer || address >= OMP2GPU_FAR || address <= -OMP2GPU_FAR) {
        return;
    }
    stretch wanted = {{address, address + 1},
                      shifted ? OF_SHIFTED_POINTERS : OF_POINTERS,
                      access != OMP2GPU_READ};
    omp2gpu_site site = {file, line};
    omp2gpu_host_spent(BYTES_PER_CALL, access, site);
    if (find_ready(wanted)) {
        return;
    }
    omp2gpu_span near = {address - 1, address + 1};
    omp2gpu_allocation above;
    int error = begin_access();
    if (!shifted) {
        wanted.span = pointers_like(address);
    } else if (omp2gpu_registry_just_above(address, &above)) {
        /* It may as well lie at the end of the allocation before. */
        near.high = above.span.low + 1;
    } else {
        omp2gpu_host_everything(access, file, line);
    }
    for (omp2gpu_block *block = omp2gpu_block_first(near); block; block = next_block(block, near)) {
        access_shape(block, access | OMP2GPU_READ, omp2gpu_solid(block->node.span), site);
    }
    wanted.span = claim(near, wanted.span);
    remember(wanted);
    end_access(error, site);
}

void omp2gpu_host_everything(enum omp2gpu_access access, const char *file, int line) {
    if (omp2gpu_own_claims) {
        omp2gpu_lock();
        omp2gpu_claim(OMP2GPU_EVERYWHERE);
        omp2gpu_unlock();
    }
    int holds = omp2gpu_placed_blocks ? omp2gpu_device_holds : 0;
    if (access == OMP2GPU_READ ? holds == OMP2GPU_WRITE : holds != 0) {
        omp2gpu_site site = {file, line};
        int error = begin_access();
        omp2gpu_slabs_host_access(access, site);
        end_access(error, site);
    }
}

static omp2gpu_spans held_pointers;

void omp2gpu_note_held(const volatile void *pointer) {
    omp2gpu_span byte = {(long)pointer, (long)pointer + 1};
    omp2gpu_lock();
    omp2gpu_spans_add(&held_pointers, OMP2GPU_ONLY(byte));
    omp2gpu_unlock();
}

void omp2gpu_host_held(const char *file, int line) {
    omp2gpu_lock();
    OMP2GPU_EACH(pointers, held_pointers) {
        omp2gpu_host_block(OMP2GPU_WRITE, (void *)pointers->low, 0, file, line);
    }
    omp2gpu_unlock();
}

int omp2gpu_enter(void) {
    if (!omp2gpu_teams_may_overlap) {
        omp2gpu_teams_may_overlap = true;
    }
    int was_inside = is_inside;
    is_inside = 1;
    open_entry_points++;
    return was_inside;
}

void omp2gpu_leave(int *entered) {
    is_inside = *entered;
    open_entry_points--;
    if (!is_inside) {
        omp2gpu_holds_doubt();
        omp2gpu_host_everything(OMP2GPU_WRITE, "a return to unconverted code", 0);
    }
}

void omp2gpu_leave_for_unseen(const char *file, int line) {
    is_inside = 0;
    omp2gpu_holds_doubt();
    omp2gpu_host_everything(OMP2GPU_WRITE, file, line);
}

void omp2gpu_leave_scope(const char **file) { omp2gpu_leave_for_unseen(*file, 0); }

/* Only a stream that stands for memory, or for functions of its maker, has no descriptor. */
void omp2gpu_use_stream(void *stream, const char *file, int line) {
    int error = errno;
    if (stream && fileno(stream) < 0) {
        omp2gpu_leave_for_unseen(file, line);
    }
    errno = error;
}

/* Only an entry point that is still open will reset the mark before unseen code runs again. */
void omp2gpu_resume(void) {
    is_inside = open_entry_points > 0;
}

/* It reads bytes, since an item that is cut short has still been partly stored. */
size_t omp2gpu_fread(void *into, size_t size, size_t count, void *stream) {
    size_t wanted;
    if (__builtin_mul_overflow(size, count, &wanted) || wanted == 0) {
        return fread(into, size, count, stream);
    }
    if (omp2gpu_own_claims) {
        omp2gpu_host_range(OMP2GPU_WRITE, into, (long)wanted, 1, 0, "fread", 0);
    }
    size_t bytes = fread(into, 1, wanted, stream);
    omp2gpu_host_range(OMP2GPU_OVERWRITE, into, (long)bytes, 1, 0, "fread", 0);
    return bytes / size;
}

void omp2gpu_retire(const omp2gpu_allocation *allocation, const char *cause) {
    if (allocation->block) {
        omp2gpu_host_range(OMP2GPU_READ, (void *)allocation->span.low,
                           omp2gpu_length(allocation->span), 1, 0, cause, 0);
    }
    omp2gpu_registry_remove(allocation->span.low);
}
