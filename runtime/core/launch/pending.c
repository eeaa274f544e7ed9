/* Scalars that stay on the device from one launch to the next.
 *
 * Each has a cell in a small buffer, where later kernels read it. One that the host is sure to need
 * is stored in the mailbox as well. The host watches that place change while the later kernels run.
 *
 * SPDX-License-Identifier: 0BSD
 */
#include "pending.h"

#include <pthread.h>

#include "../base/settings.h"
#include "../coherence/copy.h"
#include "startup.h"

/* The buffer starts with a counter of blocks, and the mailbox with the last launch's own results. */
enum { MOST_VALUES = 16, CELL_BYTES = 8, FIRST_CELL = OMP2GPU_MAILBOX_BYTES / 2, LOOKS_PER_CLOCK = 256 };

/* A result that happens to equal it is only noticed later. */
static const uint64_t unwritten = 0xfff5a3c96b1d87e9u;

typedef struct {
    omp2gpu_span host;
    /* In the buffer and in the mailbox. */
    long offset;
    bool is_wanted, is_mailed;
} value;

/* Those from `stored` on belong to the launch in progress. */
static value values[MOST_VALUES];
static int count, stored;
static pthread_t owner;
static void *cells;

static uint64_t *mailbox_word(const value *own) {
    return (uint64_t *)((char *)omp2gpu_facts.mailbox + own->offset);
}

/* A CPU device needs the core that watches. */
static void await_mail(const value *own, omp2gpu_site site) {
    omp2gpu_device_flush();
    double deadline = omp2gpu_seconds() + (omp2gpu_facts.is_gpu ? 2e-3 : 20e-6);
    do {
        for (int looks = 0; looks < LOOKS_PER_CLOCK; looks++) {
            if (__atomic_load_n(mailbox_word(own), __ATOMIC_ACQUIRE) != unwritten) {
                return;
            }
        }
    } while (omp2gpu_seconds() < deadline);
    omp2gpu_await_kernels(site);
}

static value *latest_for(const void *host) {
    for (int index = stored; index-- > 0;) {
        if (values[index].host.low == (long)host) {
            return &values[index];
        }
    }
    return NULL;
}

static void deliver(bool is_all_needed, omp2gpu_site site) {
    for (value *own = values; own < values + stored; own++) {
        if (own->is_mailed) {
            await_mail(own, site);
            memcpy((void *)own->host.low, mailbox_word(own), (size_t)omp2gpu_length(own->host));
            omp2gpu_totals.bytes[OMP2GPU_TO_HOST] += omp2gpu_length(own->host);
        } else if ((own->is_wanted || is_all_needed) && own == latest_for((void *)own->host.low)) {
            omp2gpu_queue_scratch(cells, own->offset, own->host);
        }
    }
    omp2gpu_flush_to_host(site);
    count = stored = 0;
}

bool omp2gpu_has_pending(void) { return stored > 0; }

void omp2gpu_pending_collect(omp2gpu_site site) {
    if (stored > 0) {
        deliver(true, site);
    }
}

void omp2gpu_pending_begin(omp2gpu_launch *launch) {
    launch->is_followed = false;
    count = stored;
    if (stored > 0 && !pthread_equal(owner, pthread_self())) {
        omp2gpu_pending_collect(launch->loop->site);
    }
}

void omp2gpu_pending_end(omp2gpu_launch *launch) {
    stored = count;
    if (launch->is_followed) {
        owner = pthread_self();
    } else if (stored > 0) {
        deliver(false, launch->loop->site);
    }
}

static const char *open_cells(void) {
    if (!cells) {
        void *buffer;
        OMP2GPU_TRY(omp2gpu_device_allocate(OMP2GPU_MAILBOX_BYTES, &buffer));
        OMP2GPU_TRY(omp2gpu_device_fill(buffer, 0, OMP2GPU_MAILBOX_BYTES, 0));
        cells = buffer;
    }
    return NULL;
}

/* Where results cannot stay, they all come back at once, so nothing is ever pending. */
void omp2gpu_another_follows(omp2gpu_launch *launch) {
    launch->is_followed = omp2gpu_settings()->pipelines && !omp2gpu_verify_request()->file &&
                          !launch->declined && !omp2gpu_await_device() && !open_cells();
}

void *omp2gpu_quiet_counter(const omp2gpu_launch *launch) { return launch->is_followed ? cells : NULL; }

static omp2gpu_array *at_offset(omp2gpu_launch *launch, void *buffer, long offset) {
    omp2gpu_array *array = omp2gpu_new_array(launch, OMP2GPU_SCRATCH, "scalar");
    array->contents = OMP2GPU_UNDEFINED;
    array->buffer = buffer;
    array->offset = offset;
    return array;
}

static omp2gpu_array *promise(omp2gpu_launch *launch, void *host, long bytes, bool is_wanted) {
    if (!launch->is_followed) {
        return omp2gpu_result(launch, host, bytes);
    }
    if (count == MOST_VALUES) {
        omp2gpu_fatal(launch->loop->site, "too many results stay on the device");
    }
    value *own = &values[count];
    *own = (value){{(long)host, (long)host + bytes}, FIRST_CELL + CELL_BYTES * count++, is_wanted,
                   is_wanted && omp2gpu_facts.mailbox_buffer};
    if (own->is_mailed) {
        __atomic_store_n(mailbox_word(own), unwritten, __ATOMIC_RELEASE);
    }
    return at_offset(launch, own->is_mailed ? omp2gpu_facts.mailbox_buffer : cells, own->offset);
}

omp2gpu_array *omp2gpu_later_result(omp2gpu_launch *launch, void *host, long bytes) {
    return promise(launch, host, bytes, true);
}

omp2gpu_array *omp2gpu_device_result(omp2gpu_launch *launch, void *host, long bytes) {
    return promise(launch, host, bytes, false);
}

omp2gpu_array *omp2gpu_keep(omp2gpu_launch *launch, omp2gpu_array *result) {
    return launch->is_followed ? at_offset(launch, cells, result->offset) : result;
}

omp2gpu_array *omp2gpu_pending(omp2gpu_launch *launch, const void *host) {
    const value *own = latest_for(host);
    return own ? at_offset(launch, cells, own->offset) : NULL;
}
