/* The address space is cut into zones, which are dealt out to shards with a lock and a tree each.
 * A zone is as large as a thread's heap in glibc, so threads that allocate at once rarely meet.
 * An allocation is entered in every shard whose zones it touches.
 * SPDX-License-Identifier: 0BSD
 */
#include "registry.h"

#include <pthread.h>

#include "../base/tree.h"

enum { ZONE_BITS = 26, SHARD_COUNT = 31, ENTRIES_PER_BATCH = 256 };

typedef struct {
    omp2gpu_node node;
    omp2gpu_allocation allocation;
} entry;

typedef struct {
    _Alignas(64) pthread_mutex_t mutex;
    omp2gpu_node *root, *spare;
    long count;
} shard;

__extension__ static shard shards[SHARD_COUNT] = {
    [0 ... SHARD_COUNT - 1] = {.mutex = PTHREAD_MUTEX_INITIALIZER}};

static omp2gpu_block_dropper *_Atomic drop_block;

static long shards_touched(omp2gpu_span span) {
    return omp2gpu_min(((span.high - 1) >> ZONE_BITS) - (span.low >> ZONE_BITS) + 1, SHARD_COUNT);
}

static shard *lock_shard(omp2gpu_span span, long index) {
    shard *locked = &shards[(unsigned long)((span.low >> ZONE_BITS) + index) % SHARD_COUNT];
    pthread_mutex_lock(&locked->mutex);
    return locked;
}

static void recycle(shard *owner, omp2gpu_node *node) {
    node->above = owner->spare;
    owner->spare = node;
}

static void insert(shard *owner, omp2gpu_allocation allocation) {
    if (!owner->spare) {
        entry *batch = omp2gpu_new(ENTRIES_PER_BATCH * sizeof *batch);
        for (int index = 0; index < ENTRIES_PER_BATCH; index++) {
            recycle(owner, &batch[index].node);
        }
    }
    entry *fresh = (entry *)owner->spare;
    owner->spare = fresh->node.above;
    *fresh = (entry){{.span = allocation.span}, allocation};
    omp2gpu_tree_insert(&owner->root, &fresh->node);
    owner->count++;
}

static entry *starting_at(shard *owner, long start) {
    omp2gpu_node *node = omp2gpu_tree_first(owner->root, (omp2gpu_span){start, start + 1});
    return node && node->span.low == start ? (entry *)node : NULL;
}

/* Takes an allocation out of one of its shards. The result is empty if it was not there. */
static omp2gpu_allocation take(long start, long index) {
    omp2gpu_allocation taken = {0};
    shard *owner = lock_shard((omp2gpu_span){start, start}, index);
    entry *found = starting_at(owner, start);
    if (found) {
        taken = found->allocation;
        omp2gpu_tree_remove(&owner->root, &found->node);
        recycle(owner, &found->node);
        owner->count--;
    }
    pthread_mutex_unlock(&owner->mutex);
    return taken;
}

long omp2gpu_registry_count(void) {
    long count = 0;
    for (long index = 0; index < SHARD_COUNT; index++) {
        shard *owner = lock_shard((omp2gpu_span){0, 0}, index);
        count += owner->count;
        pthread_mutex_unlock(&owner->mutex);
    }
    return count;
}

void omp2gpu_registry_remove(long start) {
    omp2gpu_allocation taken = take(start, 0);
    for (long index = 1; index < shards_touched(taken.span); index++) {
        take(start, index);
    }
    if (taken.block) {
        atomic_load(&drop_block)(taken.block);
    }
}

void omp2gpu_registry_add(omp2gpu_span span, omp2gpu_kind kind, const char *name) {
    for (long index = 0; index < shards_touched(span);) {
        shard *owner = lock_shard(span, index);
        omp2gpu_node *gone = omp2gpu_tree_first(owner->root, span);
        long gone_start = gone ? gone->span.low : 0;
        if (!gone) {
            insert(owner, (omp2gpu_allocation){span, kind, name, NULL});
            index++;
        }
        pthread_mutex_unlock(&owner->mutex);
        if (gone) {
            omp2gpu_registry_remove(gone_start);
        }
    }
}

bool omp2gpu_registry_first(omp2gpu_span span, omp2gpu_allocation *found) {
    bool any = false;
    for (long index = 0; index < shards_touched(span); index++) {
        shard *owner = lock_shard(span, index);
        omp2gpu_node *node = omp2gpu_tree_first(owner->root, span);
        if (node && (!any || node->span.low < found->span.low)) {
            *found = ((entry *)node)->allocation;
            any = true;
        }
        pthread_mutex_unlock(&owner->mutex);
    }
    return any;
}

bool omp2gpu_registry_at(long address, omp2gpu_allocation *found) {
    return address > 0 && address < OMP2GPU_FAR &&
           omp2gpu_registry_first((omp2gpu_span){address, address + 1}, found);
}

void omp2gpu_registry_set_block(omp2gpu_span span, struct omp2gpu_block *block,
                                omp2gpu_block_dropper *drop) {
    drop_block = drop;
    for (long index = 0; index < shards_touched(span); index++) {
        shard *owner = lock_shard(span, index);
        entry *found = starting_at(owner, span.low);
        if (found) {
            found->allocation.block = block;
        }
        pthread_mutex_unlock(&owner->mutex);
    }
}

/* Other fork handlers may free memory meanwhile, which then goes unnoted. */
void omp2gpu_registry_lock_all(void) {
    omp2gpu_depth++;
    for (int index = 0; index < SHARD_COUNT; index++) {
        pthread_mutex_lock(&shards[index].mutex);
    }
}

void omp2gpu_registry_unlock_all(void) {
    omp2gpu_depth--;
    for (int index = 0; index < SHARD_COUNT; index++) {
        pthread_mutex_unlock(&shards[index].mutex);
    }
}
