/* A context and a build take a good part of a second, so a thread sees to both while the program
 * reads its input. That thread never takes the runtime's lock, so its holder may wait for it.
 * SPDX-License-Identifier: 0BSD
 */
#include "startup.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "../base/settings.h"
#include "../base/threads.h"
#include "../coherence/copy.h"
#include "../coherence/staging.h"
#include "../memory/pool.h"
#include "exit.h"
#include "scratch.h"

typedef struct {
    void *program;
    const char *problem;
} module_state;

static struct {
    pthread_mutex_t mutex;
    /* A futex: a signal handler that calls exit waits for it, maybe in the midst of another wait. */
    atomic_int busy;
    OMP2GPU_LIST(omp2gpu_module *) modules;
    size_t prepared;
    /* Under `auto` the modules wait until the device is wanted, which it never is after `exit`. */
    atomic_bool is_wanted, is_too_late, opened, has_read_clock;
    /* With both, the program is likely to want the device. */
    atomic_bool has_much_data, has_lasting_loops;
    const char *problem;
    atomic_long clocks_wait_until;
} startup = {.mutex = PTHREAD_MUTEX_INITIALIZER};

enum { SOME_DATA = OMP2GPU_MIB, MUCH_DATA = 64 * OMP2GPU_MIB, LONGEST_OPENING_MS = 2000 };

/* This runs outside the lock, where floating point would set the program's flags. */
static long milliseconds(void) { return omp2gpu_nanoseconds() / 1000000; }

static void unlock_and_prepare(bool is_wanted);

static char **copy_environment(void) {
    size_t count = 0;
    while (environ && environ[count]) {
        count++;
    }
    char **copy = omp2gpu_new((count + 1) * sizeof *copy);
    while (count-- > 0) {
        copy[count] = omp2gpu_copy_text(environ[count]);
    }
    return copy;
}

void omp2gpu_add_module(omp2gpu_module *module) {
    if (omp2gpu_settings()->offload == OMP2GPU_OFFLOAD_NEVER || omp2gpu_is_child) {
        return;
    }
    pthread_mutex_lock(&startup.mutex);
    if (!omp2gpu_has_started()) {
        omp2gpu_first_environment = copy_environment();
    }
    if (!module->state) {
        module->state = omp2gpu_new(sizeof(module_state));
        OMP2GPU_PUSH(startup.modules, module);
    }
    startup.has_lasting_loops = startup.has_lasting_loops || !module->only_sets_up;
    unlock_and_prepare(startup.is_wanted || (startup.has_much_data && startup.has_lasting_loops) ||
                       omp2gpu_settings()->offload == OMP2GPU_OFFLOAD_ALWAYS);
}

void omp2gpu_open_device(void) {
    if (!startup.is_wanted && !startup.is_too_late && !omp2gpu_is_child) {
        pthread_mutex_lock(&startup.mutex);
        unlock_and_prepare(true);
    }
}

/* It stops counting at SOME_DATA. */
static atomic_long allocated;

void omp2gpu_note_size(long bytes) {
    static atomic_long total;
    if (allocated < SOME_DATA) {
        allocated += bytes;
    }
    if (bytes >= OMP2GPU_MIB && total < MUCH_DATA && (total += bytes) >= MUCH_DATA) {
        startup.has_much_data = true;
        if (startup.has_lasting_loops) {
            omp2gpu_open_device();
        }
    }
}

static const char *open_device(void) {
    OMP2GPU_TRY(omp2gpu_device_open(&omp2gpu_facts));
    OMP2GPU_TRY(omp2gpu_staging_open());
    OMP2GPU_TRY(omp2gpu_scratch_open());
    omp2gpu_pool_warm_up();
    return NULL;
}

extern const char omp2gpu_has_main __attribute__((weak));

static const char *load_module(const omp2gpu_module *module, void **program) {
    const char *volatile sign = &omp2gpu_has_main;
    if (module->needs_main && !sign) {
        return "it was converted as part of another program; to use it as a library, convert it "
               "without the files that have a `main`";
    }
    return omp2gpu_device_load_module(module, program);
}

static void prepare(omp2gpu_module *module) {
    bool is_first = !startup.opened;
    if (is_first) {
        startup.problem = omp2gpu_copy_text(open_device());
        startup.opened = true;
    }
    if (!startup.problem) {
        module_state *state = module->state;
        state->problem = omp2gpu_copy_text(load_module(module, &state->program));
    }
    if (is_first) {
        omp2gpu_precede_driver_at_exit();
    }
}

static void *prepare_modules(void *unused) {
    omp2gpu_depth++;
    pthread_mutex_lock(&startup.mutex);
    while (startup.prepared < startup.modules.count) {
        omp2gpu_module *module = startup.modules.at[startup.prepared++];
        pthread_mutex_unlock(&startup.mutex);
        prepare(module);
        pthread_mutex_lock(&startup.mutex);
    }
    startup.busy = false;
    syscall(SYS_futex, &startup.busy, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
    pthread_mutex_unlock(&startup.mutex);
    omp2gpu_depth--;
    return unused;
}

/* A thread that finds the device wanted must also find it busy, or ready. */
static void unlock_and_prepare(bool is_wanted) {
    bool needs_thread = is_wanted && startup.prepared < startup.modules.count &&
                        !atomic_exchange(&startup.busy, true);
    startup.is_wanted = is_wanted;
    pthread_mutex_unlock(&startup.mutex);
    int error = errno;
    if (needs_thread && !omp2gpu_spawn(prepare_modules)) {
        prepare_modules(NULL);
    }
    errno = error;
}

bool omp2gpu_is_opening(void) { return startup.busy; }
bool omp2gpu_has_opened(void) { return startup.opened && !startup.busy; }

void omp2gpu_await_opening(long ms) {
    int error = errno;
    long deadline = startup.busy ? milliseconds() + ms : 0;
    while (startup.busy && !omp2gpu_is_child && (ms = deadline - milliseconds()) > 0) {
        struct timespec step = {ms / 1000, ms % 1000 * 1000000};
        syscall(SYS_futex, &startup.busy, FUTEX_WAIT_PRIVATE, true, &step, NULL, 0);
    }
    errno = error;
}

/* A program that times itself would otherwise count the opening as part of its work. One with so
 * little data, or whose loops only set it up, is unlikely to want the device, and is not held up. */
static void await_opening_for_clock(void) {
    if (allocated >= SOME_DATA && startup.has_lasting_loops && !startup.has_read_clock &&
        !atomic_exchange(&startup.has_read_clock, true)) {
        startup.clocks_wait_until = milliseconds() + LONGEST_OPENING_MS;
        omp2gpu_open_device();
    }
    if (startup.busy) {
        bool is_auto = omp2gpu_settings()->offload == OMP2GPU_OFFLOAD_AUTO;
        omp2gpu_await_opening(is_auto ? startup.clocks_wait_until - milliseconds()
                                      : OMP2GPU_FOREVER);
    }
}

void omp2gpu_end_opening(void) {
    startup.is_too_late = true;
    omp2gpu_await_opening(OMP2GPU_FOREVER);
}

const char *omp2gpu_await_device(void) {
    if (omp2gpu_is_child) {
        return "a forked process cannot use its parent's device";
    }
    if (!omp2gpu_has_opened()) {
        omp2gpu_open_device();
        omp2gpu_await_opening(OMP2GPU_FOREVER);
    }
    return startup.opened ? startup.problem : "no kernels were registered";
}

const char *omp2gpu_await_module(omp2gpu_module *module) {
    omp2gpu_add_module(module);
    OMP2GPU_TRY(omp2gpu_await_device());
    return ((const module_state *)module->state)->problem;
}

double omp2gpu_loading_seconds;

const char *omp2gpu_load_kernel(omp2gpu_kernel *kernel) {
    if (kernel->state) {
        return ((const omp2gpu_loaded_kernel *)kernel->state)->problem;
    }
    OMP2GPU_TRY(omp2gpu_await_module(kernel->module));
    const module_state *module = kernel->module->state;
    omp2gpu_loaded_kernel *loaded = kernel->state = omp2gpu_new(sizeof *loaded);
    double start = omp2gpu_seconds();
    loaded->problem = omp2gpu_copy_text(omp2gpu_device_load_kernel(
        module->program, kernel->name, &loaded->handle, &loaded->max_threads));
    omp2gpu_loading_seconds += omp2gpu_seconds() - start;
    return loaded->problem;
}

/* A signal handler that has interrupted the runtime cannot wait. */
void omp2gpu_wait(void) {
    if (omp2gpu_depth || omp2gpu_is_child) {
        return;
    }
    await_opening_for_clock();
    if (omp2gpu_device_is_busy) {
        omp2gpu_lock();
        omp2gpu_await_kernels(omp2gpu_only_launch.loop->site);
        omp2gpu_unlock();
    }
}
