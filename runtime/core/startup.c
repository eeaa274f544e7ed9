/* A context and a build take a good part of a second, so a thread sees to both while the program
 * reads its input. That thread never takes the runtime's lock, so its holder may wait for it.
 * SPDX-License-Identifier: 0BSD
 */
#include "startup.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "pool.h"
#include "process.h"
#include "scratch.h"
#include "settings.h"
#include "staging.h"
#include "threads.h"

typedef struct {
    void *program;
    const char *problem;
} module_state;

omp2gpu_device_facts omp2gpu_facts;
bool omp2gpu_is_child;
char **omp2gpu_first_environment;

static struct {
    pthread_mutex_t mutex;
    /* A futex: a signal handler that calls exit waits for it, maybe in the midst of another wait. */
    atomic_int busy;
    OMP2GPU_LIST(omp2gpu_module *) modules;
    size_t prepared;
    bool opened;
    const char *problem;
} startup = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static void start_thread(void);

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

bool omp2gpu_has_started(void) { return omp2gpu_first_environment != NULL; }

void omp2gpu_register(omp2gpu_module *module) {
    omp2gpu_watch_process();
    if (omp2gpu_settings()->offload == OMP2GPU_OFFLOAD_NEVER || omp2gpu_is_child) {
        return;
    }
    pthread_mutex_lock(&startup.mutex);
    if (!omp2gpu_has_started()) {
        omp2gpu_first_environment = copy_environment();
    }
    bool needs_thread = false;
    if (!module->state) {
        module->state = omp2gpu_new(sizeof(module_state));
        OMP2GPU_PUSH(startup.modules, module);
        needs_thread = !atomic_exchange(&startup.busy, true);
    }
    pthread_mutex_unlock(&startup.mutex);
    if (needs_thread) {
        start_thread();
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

static void start_thread(void) {
    if (!omp2gpu_spawn(prepare_modules)) {
        prepare_modules(NULL);
    }
}

static void join(void) {
    while (startup.busy) {
        int error = errno;
        syscall(SYS_futex, &startup.busy, FUTEX_WAIT_PRIVATE, true, NULL, NULL, 0);
        errno = error;
    }
}

const char *omp2gpu_await_device(void) {
    if (omp2gpu_is_child) {
        return "a forked process cannot use its parent's device";
    }
    join();
    return startup.opened ? startup.problem : "no kernels were registered";
}

const char *omp2gpu_load_kernel(omp2gpu_kernel *kernel) {
    if (kernel->state) {
        return ((const omp2gpu_loaded_kernel *)kernel->state)->problem;
    }
    omp2gpu_register(kernel->module);
    OMP2GPU_TRY(omp2gpu_await_device());
    const module_state *module = kernel->module->state;
    OMP2GPU_TRY(module->problem);
    omp2gpu_loaded_kernel *loaded = kernel->state = omp2gpu_new(sizeof *loaded);
    return loaded->problem = omp2gpu_copy_text(omp2gpu_device_load_kernel(
               module->program, kernel->name, &loaded->handle, &loaded->max_threads));
}
