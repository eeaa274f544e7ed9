/* The ring of pinned chunks. Each has a fence, which is set when the chunk is full and awaited
 * before it is used again.
 * SPDX-License-Identifier: 0BSD
 */
#include "staging.h"

#include "accounts.h"
#include "slots.h"

enum { STAGING_ALIGNMENT = 256 };

typedef struct {
    char *memory;
    bool fenced;
    omp2gpu_moves downloads;
} chunk;

atomic_bool omp2gpu_device_is_busy;

static chunk chunks[OMP2GPU_FENCES];
static int current;
static long reserved;
static omp2gpu_moves uploads;

const char *omp2gpu_staging_open(void) {
    void *memory;
    OMP2GPU_TRY(omp2gpu_device_pin(OMP2GPU_FENCES * OMP2GPU_CHUNK_BYTES, &memory));
    for (int index = 0; index < OMP2GPU_FENCES; index++) {
        chunks[index].memory = (char *)memory + index * OMP2GPU_CHUNK_BYTES;
    }
    omp2gpu_copy_threads_start();
    return NULL;
}

static void update_shadow(const omp2gpu_move *move) {
    const omp2gpu_block *block = move->block;
    if (block->shadow) {
        memcpy(block->shadow + (move->host.low - block->node.span.low), move->staged,
               (size_t)omp2gpu_length(move->host));
    }
}

static void deliver(chunk *arrived) {
    OMP2GPU_EACH(move, arrived->downloads) {
        if (move->block) {
            omp2gpu_slots_restore(move->block, move->host, move->staged);
            update_shadow(move);
        }
    }
    omp2gpu_move_all(&arrived->downloads, OMP2GPU_TO_HOST);
    arrived->downloads.count = 0;
    arrived->fenced = false;
}

static const char *await_chunk(int index) {
    if (chunks[index].fenced) {
        OMP2GPU_TRY(omp2gpu_device_await_fence(index));
        deliver(&chunks[index]);
    }
    return NULL;
}

const char *omp2gpu_staging_reserve(long bytes, char **staged) {
    if (reserved + bytes > OMP2GPU_CHUNK_BYTES) {
        int next = (current + 1) % OMP2GPU_FENCES;
        OMP2GPU_TRY(omp2gpu_device_set_fence(current));
        OMP2GPU_TRY(await_chunk(next));
        chunks[current].fenced = true;
        current = next;
        reserved = 0;
    }
    *staged = chunks[current].memory + reserved;
    reserved += omp2gpu_round_up(bytes, STAGING_ALIGNMENT);
    return NULL;
}

void omp2gpu_staging_add(omp2gpu_direction direction, omp2gpu_move move) {
    omp2gpu_moves *moves = direction == OMP2GPU_TO_DEVICE ? &uploads : &chunks[current].downloads;
    OMP2GPU_PUSH(*moves, move);
}

const char *omp2gpu_staging_submit(omp2gpu_direction direction, omp2gpu_rectangle rectangle,
                                   char *staged) {
    omp2gpu_device_is_busy = true;
    if (direction == OMP2GPU_TO_HOST) {
        OMP2GPU_TRY(omp2gpu_device_read(rectangle, staged));
    } else {
        omp2gpu_move_all(&uploads, direction);
        OMP2GPU_EACH(move, uploads) {
            omp2gpu_slots_translate(move->block, move->host, move->staged);
        }
        uploads.count = 0;
        OMP2GPU_TRY(omp2gpu_device_write(rectangle, staged));
    }
    omp2gpu_totals.bytes[direction] += rectangle.bytes * rectangle.rows;
    omp2gpu_totals.copies[direction]++;
    omp2gpu_totals.rows[direction] += rectangle.rows;
    return NULL;
}

const char *omp2gpu_staging_drain(void) {
    for (int age = 1; age < OMP2GPU_FENCES; age++) {
        OMP2GPU_TRY(await_chunk((current + age) % OMP2GPU_FENCES));
    }
    OMP2GPU_TRY(omp2gpu_device_finish());
    deliver(&chunks[current]);
    reserved = 0;
    omp2gpu_device_is_busy = false;
    return NULL;
}
