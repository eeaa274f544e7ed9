/* Device memory that lasts for one launch.
 * SPDX-License-Identifier: 0BSD
 */
#include "scratch.h"

#include "../coherence/copy.h"
#include "../coherence/profile.h"
#include "../coherence/slab.h"
#include "pending.h"
#include "startup.h"

enum { RESULT_ALIGNMENT = 16, SCRATCH_ALIGNMENT = 256 };
/* As OMP2GPU_MERGES_IN_SETS has it. */
enum { MOST_SETS = 1024 };
/* As OMP2GPU_REDUCE has it. */
enum { BYTES_PER_PARTIAL = 16, KEPT_PARTIALS = 32768 };

static omp2gpu_array *new_scratch(omp2gpu_launch *launch, omp2gpu_contents contents, long bytes) {
    omp2gpu_array *array = omp2gpu_new_array(launch, OMP2GPU_SCRATCH, "scratch");
    launch->has_scratch = true;
    array->contents = contents;
    array->bytes = omp2gpu_max(bytes, 0);
    const char *problem = launch->acquired ? omp2gpu_scratch_place(launch) : NULL;
    if (problem) {
        omp2gpu_fatal(launch->loop->site, "%s", problem);
    }
    return array;
}

omp2gpu_array *omp2gpu_scratch(omp2gpu_launch *launch, long bytes) {
    return new_scratch(launch, OMP2GPU_UNDEFINED, bytes);
}

omp2gpu_array *omp2gpu_zeroed_scratch(omp2gpu_launch *launch, long bytes) {
    return new_scratch(launch, OMP2GPU_ZEROED, bytes);
}

static bool is_result(const omp2gpu_array *array) {
    return array->role == OMP2GPU_SCRATCH && array->contents == OMP2GPU_RESULT;
}

omp2gpu_array *omp2gpu_result_for(omp2gpu_launch *launch, const void *host) {
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (is_result(array) && array->pointer == (long)host) {
            return array;
        }
    }
    return NULL;
}

omp2gpu_array *omp2gpu_result(omp2gpu_launch *launch, void *host, long bytes) {
    omp2gpu_array *array = omp2gpu_result_for(launch, host);
    array = array ? array : new_scratch(launch, OMP2GPU_RESULT, bytes);
    array->pointer = (long)host;
    return array;
}

static void *block_counter, *set_counters, *partials;

static const char *allocate_zeros(long bytes, void **buffer) {
    OMP2GPU_TRY(omp2gpu_device_allocate(bytes, buffer));
    return omp2gpu_device_fill(*buffer, 0, bytes, 0);
}

const char *omp2gpu_scratch_open(void) {
    block_counter = omp2gpu_facts.block_counter;
    if (!omp2gpu_facts.is_coherent) {
        return NULL;
    }
    OMP2GPU_TRY(allocate_zeros(MOST_SETS * sizeof(int), &set_counters));
    OMP2GPU_TRY(omp2gpu_facts.is_gpu ? allocate_zeros(KEPT_PARTIALS * BYTES_PER_PARTIAL, &partials) : NULL);
    return block_counter ? NULL : allocate_zeros(SCRATCH_ALIGNMENT, &block_counter);
}

/* Kernels store their results there if they can, which saves a copy before the wait. */
static bool is_in_mailbox(const omp2gpu_array *array) {
    return array->buffer == omp2gpu_facts.mailbox_buffer;
}

static omp2gpu_array *counters_in(omp2gpu_launch *launch, void *const *buffer) {
    if (launch->declined || omp2gpu_await_device() || !*buffer) {
        return NULL;
    }
    omp2gpu_array *array = omp2gpu_new_array(launch, OMP2GPU_SCRATCH, "block counter");
    array->contents = OMP2GPU_UNDEFINED;
    array->buffer = *buffer;
    return array;
}

omp2gpu_array *omp2gpu_block_counter(omp2gpu_launch *launch) {
    omp2gpu_array *counter = counters_in(launch, &block_counter);
    if (counter && omp2gpu_quiet_counter(launch)) {
        counter->buffer = omp2gpu_quiet_counter(launch);
    }
    return counter;
}

omp2gpu_array *omp2gpu_set_counters(omp2gpu_launch *launch) { return counters_in(launch, &set_counters); }

omp2gpu_array *omp2gpu_partials(omp2gpu_launch *launch, long blocks) {
    long first = launch->partial_count, bytes = blocks * BYTES_PER_PARTIAL;
    if (blocks > KEPT_PARTIALS - first) {
        return omp2gpu_zeroed_scratch(launch, bytes);
    }
    omp2gpu_array *array = counters_in(launch, &partials);
    if (!array) {
        return omp2gpu_scratch(launch, bytes);
    }
    array->offset = first * BYTES_PER_PARTIAL;
    launch->partial_count += blocks;
    return array;
}

static bool lacks_place(const omp2gpu_array *array) {
    return array->role == OMP2GPU_SCRATCH && !array->buffer;
}

/* Lays out the scratch of one kind from `offset` on, and returns where the next kind may start. */
static long lay_out(omp2gpu_launch *launch, omp2gpu_contents contents, long offset) {
    long alignment = contents == OMP2GPU_RESULT ? RESULT_ALIGNMENT : SCRATCH_ALIGNMENT;
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (lacks_place(array) && array->contents == contents) {
            long bytes = omp2gpu_max(omp2gpu_min(array->bytes, OMP2GPU_FAR), 1);
            array->offset = offset;
            offset = omp2gpu_min(offset + omp2gpu_round_up(bytes, alignment), OMP2GPU_FAR);
        }
    }
    return omp2gpu_round_up(offset, SCRATCH_ALIGNMENT);
}

/* Returns the bytes of device memory that the results need. */
static long place_results(omp2gpu_launch *launch) {
    long bytes = lay_out(launch, OMP2GPU_RESULT, 0);
    void *mailbox = omp2gpu_facts.mailbox_buffer;
    if (!mailbox || bytes > OMP2GPU_MAILBOX_BYTES || launch->verified || launch->acquired) {
        return bytes;
    }
    OMP2GPU_EACH_ARRAY(array, launch) {
        array->buffer = is_result(array) ? mailbox : array->buffer;
    }
    return 0;
}

const char *omp2gpu_scratch_place(omp2gpu_launch *launch) {
    if (!launch->has_scratch) {
        return NULL;
    }
    long zeroed_start = place_results(launch);
    long zeroed_end = lay_out(launch, OMP2GPU_ZEROED, zeroed_start);
    long bytes = lay_out(launch, OMP2GPU_UNDEFINED, zeroed_end);
    if (bytes == 0) {
        return NULL;
    }
    omp2gpu_buffer buffer;
    bytes = omp2gpu_pool_size_for_loan(omp2gpu_round_up(bytes, OMP2GPU_SLAB_BYTES));
    OMP2GPU_TRY(omp2gpu_make_room(bytes, launch->serial, launch->loop->site, &buffer));
    OMP2GPU_PUSH(launch->scratch, buffer);
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (lacks_place(array)) {
            array->buffer = buffer.handle;
        }
    }
    return zeroed_end > zeroed_start
               ? omp2gpu_device_fill(buffer.handle, zeroed_start, zeroed_end - zeroed_start, 0)
               : NULL;
}

/* The destination may itself be memory that kernels use. */
static void claim_for_host(const omp2gpu_launch *launch, long host, long bytes) {
    omp2gpu_host_range(OMP2GPU_OVERWRITE, (void *)host, bytes, 1, 0, launch->loop->site.file,
                       launch->loop->site.line);
}

static void read_mailbox(long offset, omp2gpu_span host, omp2gpu_site site) {
    omp2gpu_await_kernels(site);
    omp2gpu_batch_begin(site, OMP2GPU_TO_HOST);
    memcpy((void *)host.low, (char *)omp2gpu_facts.mailbox + offset, (size_t)omp2gpu_length(host));
    omp2gpu_totals.bytes[OMP2GPU_TO_HOST] += omp2gpu_length(host);
    omp2gpu_totals.copies[OMP2GPU_TO_HOST]++;
    omp2gpu_count_copy(site, OMP2GPU_TO_HOST, NULL, host);
    omp2gpu_batch_end(OMP2GPU_TO_HOST);
}

static omp2gpu_span home_of(const omp2gpu_array *result) {
    return (omp2gpu_span){result->pointer, result->pointer + result->bytes};
}

void omp2gpu_scratch_queue_results(omp2gpu_launch *launch) {
    if (!launch->has_scratch) {
        return;
    }
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (is_result(array)) {
            claim_for_host(launch, array->pointer, array->bytes);
        }
    }
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (is_result(array) && !is_in_mailbox(array)) {
            omp2gpu_queue_scratch(array->buffer, array->offset, home_of(array));
        }
    }
}

void omp2gpu_scratch_collect_results(omp2gpu_launch *launch) {
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (is_result(array) && is_in_mailbox(array)) {
            read_mailbox(array->offset, home_of(array), launch->loop->site);
        }
    }
}

void omp2gpu_fetch(omp2gpu_array *scratch, long offset, long bytes, void *into) {
    omp2gpu_span host = {(long)into, (long)into + bytes};
    claim_for_host(scratch->launch, host.low, bytes);
    if (is_in_mailbox(scratch)) {
        read_mailbox(scratch->offset + offset, host, scratch->launch->loop->site);
        return;
    }
    omp2gpu_queue_scratch(scratch->buffer, scratch->offset + offset, host);
    omp2gpu_flush_to_host(scratch->launch->loop->site);
}

void omp2gpu_scratch_release(omp2gpu_launch *launch) {
    OMP2GPU_EACH(buffer, launch->scratch) {
        omp2gpu_pool_give(*buffer);
    }
    launch->scratch.count = 0;
    launch->partial_count = 0;
    launch->has_scratch = false;
}
