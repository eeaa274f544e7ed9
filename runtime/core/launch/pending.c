/* Scalars that stay on the device from one launch to the next.
 *
 * Each has a cell in a small buffer, where later kernels read it. One that the host is sure to need
 * is stored in the mailbox as well, and the host watches that place change while later kernels run.
 *
 * A time loop's test may stay there too. The host then runs ahead by a share of the steps so far, and
 * saves its variables at each test. Kernels beyond the test that ends the loop do nothing, so setting
 * those variables back leaves the program just as if it had stopped in time.
 *
 * SPDX-License-Identifier: 0BSD
 */
#include "pending.h"

#include <pthread.h>
#include <stdarg.h>

#include "../base/settings.h"
#include "../coherence/copy.h"
#include "../tables/locate.h"
#include "startup.h"

enum {
    MOST_VALUES = 16,
    MOST_SAVED = 8,
    /* The buffer starts with a counter of blocks, and the mailbox with the last launch's own results. */
    FIRST_CELL = OMP2GPU_MAILBOX_BYTES / 2,
    TESTS = FIRST_CELL + MOST_VALUES * sizeof(uint64_t),
    /* The lead must be longer than the gaps between a kernel's reports, and allow whole graphs. */
    LEAST_LEAD = 2,
    STEPS_PER_LEAD = 8,
    MOST_LEAD = 96,
    SNAPSHOTS = 128,
    MOST_TESTS = 1 << 29,
    LOOKS_PER_CLOCK = 256
};

/* A result that happens to equal it is only noticed later. */
static const uint64_t unwritten = 0xfff5a3c96b1d87e9u;

/* Sets of cells, as bits. */
typedef struct {
    unsigned stored, wanted;
} cell_sets;

typedef struct {
    unsigned stored;
    uint64_t variables[MOST_SAVED];
} snapshot;

static omp2gpu_span homes[MOST_VALUES];
static int cell_count;
/* What earlier launches have left, and what the one in progress will. */
static cell_sets kept, promised;
static pthread_t owner;
static void *cells;

/* The tests that the host has passed, and whether a kernel has been given the next. */
static int tests;
static bool is_tested, promises_test;
static snapshot snapshots[SNAPSHOTS];
/* Set from when the loop is known to have ended until the host is set back. */
static const snapshot *last_test;

static long offset_of(int cell) { return FIRST_CELL + cell * (long)sizeof(uint64_t); }
static uint64_t *mailbox_at(long offset) { return (uint64_t *)((char *)omp2gpu_facts.mailbox + offset); }
static bool is_owner(void) { return pthread_equal(owner, pthread_self()); }

/* False if the word has not changed in a while. A CPU device needs the core that watches. */
static bool sees_change(const uint64_t *word, uint64_t old) {
    double deadline = omp2gpu_seconds() + (omp2gpu_facts.is_gpu ? 2e-3 : 20e-6);
    do {
        for (int looks = 0; looks < LOOKS_PER_CLOCK; looks++) {
            if (__atomic_load_n(word, __ATOMIC_ACQUIRE) != old) {
                return true;
            }
        }
    } while (omp2gpu_seconds() < deadline);
    return false;
}

/* ---- Tests ---- */

static uint64_t progress(void) { return __atomic_load_n(mailbox_at(TESTS), __ATOMIC_ACQUIRE); }

bool omp2gpu_has_overrun(void) { return last_test && is_owner(); }

bool omp2gpu_may_be_cancelled(void) { return tests > 0 || is_tested; }

bool omp2gpu_is_cancelled(omp2gpu_site site) {
    if (tests == 0) {
        return false;
    }
    omp2gpu_await_kernels(site);
    return progress() % 2 && progress() / 2 <= (uint64_t)tests;
}

static bool is_known_to_exist(const omp2gpu_array *array) {
    if (array->role != OMP2GPU_ONE_POINTER || omp2gpu_is_empty(array->sure) ||
        (array->has_extent && omp2gpu_includes(array->extent, array->sure))) {
        return true;
    }
    omp2gpu_span sure = omp2gpu_from_pointer(array->sure, array->pointer);
    omp2gpu_allocation found;
    return omp2gpu_allocation_at(sure.low, &found) && omp2gpu_includes(found.span, sure);
}

bool omp2gpu_overruns_memory(omp2gpu_launch *launch) {
    if (tests == 0) {
        return false;
    }
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (!is_known_to_exist(array)) {
            return omp2gpu_is_cancelled(launch->loop->site);
        }
    }
    return false;
}

static void settle_tests(omp2gpu_site site) {
    if (!omp2gpu_may_be_cancelled()) {
        return;
    }
    omp2gpu_await_kernels(site);
    if (omp2gpu_is_cancelled(site)) {
        last_test = &snapshots[progress() / 2 % SNAPSHOTS];
        kept.stored = last_test->stored;
    }
    const char *problem = omp2gpu_device_fill(cells, TESTS, 2 * sizeof(int), 0);
    if (problem) {
        omp2gpu_fatal(site, "the device failed: %s", problem);
    }
    tests = 0;
    is_tested = false;
}

/* Waits until the host's lead is short enough. False if the loop has ended, or the steps are so long
 * that waiting for them costs nothing. */
static bool may_stay_ahead(void) {
    long lead = omp2gpu_min(LEAST_LEAD + tests / STEPS_PER_LEAD, MOST_LEAD);
    for (uint64_t seen; (seen = progress()) % 2 == 0;) {
        if (tests - (long)seen / 2 <= lead) {
            return tests < MOST_TESTS;
        }
        if (lead < MOST_LEAD) {
            omp2gpu_device_flush();
        }
        if (!sees_change(mailbox_at(TESTS), seen)) {
            break;
        }
    }
    return false;
}

/* ---- Values ---- */

static void deliver(unsigned which, omp2gpu_site site) {
    for (int cell = 0; cell < cell_count; cell++) {
        if (omp2gpu_facts.mailbox_buffer && (which & kept.wanted) >> cell & 1) {
            omp2gpu_device_flush();
            if (!sees_change(mailbox_at(offset_of(cell)), unwritten)) {
                omp2gpu_await_kernels(site);
            }
            memcpy((void *)homes[cell].low, mailbox_at(offset_of(cell)), (size_t)omp2gpu_length(homes[cell]));
            omp2gpu_totals.bytes[OMP2GPU_TO_HOST] += omp2gpu_length(homes[cell]);
        } else if (which >> cell & 1) {
            omp2gpu_queue_scratch(cells, offset_of(cell), homes[cell]);
        }
    }
    omp2gpu_flush_to_host(site);
    kept = (cell_sets){0};
    cell_count = 0;
}

bool omp2gpu_has_pending(void) { return kept.stored || omp2gpu_may_be_cancelled(); }

void omp2gpu_pending_collect(omp2gpu_site site) {
    if (omp2gpu_has_pending()) {
        settle_tests(site);
        deliver(kept.stored, site);
    }
}

void omp2gpu_pending_begin(omp2gpu_launch *launch) {
    launch->is_followed = promises_test = false;
    promised = (cell_sets){0};
    if (!omp2gpu_has_pending()) {
        cell_count = 0;
    } else if (!is_owner()) {
        omp2gpu_pending_collect(launch->loop->site);
    }
}

void omp2gpu_pending_end(omp2gpu_launch *launch) {
    if (launch->is_followed) {
        kept = (cell_sets){kept.stored | promised.stored, kept.wanted | promised.wanted};
        is_tested |= promises_test;
        owner = pthread_self();
    } else if (kept.stored) {
        deliver(kept.wanted, launch->loop->site);
    }
}

/* ---- For launchers ---- */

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
    launch->is_followed = omp2gpu_settings()->pipelines && !omp2gpu_verify_request()->file && !last_test &&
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

/* `cell_count` if it has none. */
static int cell_of(const void *host) {
    int cell = 0;
    while (cell < cell_count && homes[cell].low != (long)host) {
        cell++;
    }
    return cell;
}

static omp2gpu_array *promise(omp2gpu_launch *launch, void *host, long bytes, bool is_wanted) {
    if (!launch->is_followed) {
        return omp2gpu_result(launch, host, bytes);
    }
    int cell = cell_of(host);
    if (cell == MOST_VALUES) {
        omp2gpu_fatal(launch->loop->site, "too many results stay on the device");
    }
    cell_count += cell == cell_count;
    homes[cell] = (omp2gpu_span){(long)host, (long)host + bytes};
    promised.stored |= 1u << cell;
    promised.wanted |= (unsigned)is_wanted << cell;
    if (!is_wanted || !omp2gpu_facts.mailbox_buffer) {
        return at_offset(launch, cells, offset_of(cell));
    }
    __atomic_store_n(mailbox_at(offset_of(cell)), unwritten, __ATOMIC_RELEASE);
    return at_offset(launch, omp2gpu_facts.mailbox_buffer, offset_of(cell));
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
    int cell = cell_of(host);
    return kept.stored >> cell & 1 ? at_offset(launch, cells, offset_of(cell)) : NULL;
}

static omp2gpu_array *word_of_tests(omp2gpu_launch *launch, void *buffer, int index) {
    bool is_on_device = launch->is_followed && omp2gpu_facts.mailbox_buffer;
    return is_on_device ? at_offset(launch, buffer, TESTS + index * (long)sizeof(int)) : NULL;
}

omp2gpu_array *omp2gpu_tests_before(omp2gpu_launch *launch) { return word_of_tests(launch, cells, tests % 2); }
omp2gpu_array *omp2gpu_tests_after(omp2gpu_launch *launch) { return word_of_tests(launch, cells, 1 - tests % 2); }

omp2gpu_array *omp2gpu_progress(omp2gpu_launch *launch) {
    omp2gpu_array *word = word_of_tests(launch, omp2gpu_facts.mailbox_buffer, 0);
    /* Other launches may have stored their results there. */
    if (word && tests == 0) {
        *mailbox_at(TESTS) = 0;
    }
    promises_test = word != NULL;
    return word;
}

/* ---- For the program ---- */

static void collect_for_program(void) {
    if (omp2gpu_has_pending()) {
        omp2gpu_pending_collect(omp2gpu_only_launch.loop->site);
    }
}

int omp2gpu_overran(void) {
    omp2gpu_lock();
    collect_for_program();
    int has_overrun = omp2gpu_has_overrun();
    omp2gpu_unlock();
    return has_overrun;
}

int omp2gpu_runs_ahead(int count, ...) {
    void *variables[MOST_SAVED];
    size_t sizes[MOST_SAVED];
    va_list list;
    va_start(list, count);
    for (int index = 0; index < count; index++) {
        variables[index] = va_arg(list, void *);
        sizes[index] = va_arg(list, size_t);
    }
    va_end(list);
    omp2gpu_lock();
    bool is_ahead = is_tested && is_owner();
    if (is_ahead) {
        snapshot *now = &snapshots[++tests % SNAPSHOTS];
        now->stored = kept.stored;
        for (int index = 0; index < count; index++) {
            memcpy(&now->variables[index], variables[index], sizes[index]);
        }
        is_tested = false;
        is_ahead = may_stay_ahead();
    }
    if (!is_ahead) {
        collect_for_program();
    }
    if (omp2gpu_has_overrun()) {
        for (int index = 0; index < count; index++) {
            memcpy(variables[index], &last_test->variables[index], sizes[index]);
        }
        last_test = NULL;
    }
    omp2gpu_unlock();
    return is_ahead;
}
