/* SPDX-License-Identifier: 0BSD */
#include "shared.h"

#include "copy.h"
#include "host.h"
#include "slab.h"

/* Shared bytes that the current launch may write, as they were on the device before it. */
typedef struct {
    omp2gpu_block *block;
    omp2gpu_span span;
    char *before;
} twin;

static omp2gpu_spans shared;
static OMP2GPU_LIST(twin) twins;

void omp2gpu_share_bytes(omp2gpu_span bytes, const char *cause) {
    if (omp2gpu_is_empty(bytes)) {
        return;
    }
    omp2gpu_lock();
    omp2gpu_spans_add(&shared, OMP2GPU_ONLY(bytes));
    omp2gpu_allocation found;
    for (; !omp2gpu_is_empty(bytes) && omp2gpu_registry_first(bytes, &found);
         bytes.low = found.span.high) {
        if (found.kind != OMP2GPU_NONRESIDENT) {
            omp2gpu_retire(&found, cause);
            omp2gpu_registry_add(found.span, OMP2GPU_NONRESIDENT, found.name);
        }
    }
    omp2gpu_unlock();
}

bool omp2gpu_is_shared(const omp2gpu_block *block) {
    return !omp2gpu_is_resident(block) && omp2gpu_spans_touch(&shared, block->node.span);
}

static char *queue_download(const omp2gpu_block *block, omp2gpu_span span) {
    char *copy = omp2gpu_new((size_t)omp2gpu_length(span));
    omp2gpu_queue_scratch(block->slab->buffer.handle, omp2gpu_device_offset(block, span.low),
                          (omp2gpu_span){(long)copy, (long)copy + omp2gpu_length(span)});
    return copy;
}

static void forget_twins(void) {
    OMP2GPU_EACH(each, twins) {
        omp2gpu_delete(each->before);
    }
    twins.count = 0;
}

static void note_block(omp2gpu_block *block, omp2gpu_span within) {
    OMP2GPU_EACH(written, block->host_stale) {
        omp2gpu_span span = omp2gpu_common(*written, within);
        if (!omp2gpu_is_empty(span)) {
            OMP2GPU_PUSH(twins, (twin){block, span, queue_download(block, span)});
        }
    }
}

void omp2gpu_shared_note(omp2gpu_site site) {
    forget_twins();
    OMP2GPU_EACH(span, shared) {
        omp2gpu_span rest = *span;
        for (omp2gpu_block *block; !omp2gpu_is_empty(rest) && (block = omp2gpu_block_first(rest));
             rest.low = block->node.span.high) {
            if (omp2gpu_is_shared(block) && block->slots.count == 0) {
                note_block(block, *span);
            }
        }
    }
    omp2gpu_flush_to_host(site);
}

void omp2gpu_shared_merge(omp2gpu_site site) {
    OMP2GPU_EACH(each, twins) {
        char *after = queue_download(each->block, each->span), *host = (char *)each->span.low;
        omp2gpu_flush_to_host(site);
        for (long at = 0; at < omp2gpu_length(each->span); at++) {
            if (after[at] != each->before[at]) {
                host[at] = after[at];
            }
        }
        omp2gpu_delete(after);
        omp2gpu_block_host_writes(each->block, OMP2GPU_ONLY(each->span));
    }
    forget_twins();
}
