/* A context and a build take a good part of a second, so a thread sees to both while the program
 * reads its input. That thread never takes the runtime's lock, so its holder may wait for it.
 * SPDX-License-Identifier: 0BSD
 */
#include "startup.h"

#include <pthread.h>

#include "pool.h"
#include "process.h"
#include "scratch.h"
#include "settings.h"
#include "staging.h"

typedef struct {
    void *program;
    const char *problem;
} module_state;

omp2gpu_device_facts omp2gpu_facts;
bool omp2gpu_is_child;

static struct {
    pthread_mutex_t mutex;
    pthread_cond_t idle;
    atomic_bool busy;
    OMP2GPU_LIST(omp2gpu_module *) modules;
    size_t prepared;
    bool opened;
    const char *problem;
} startup = {.mutex = PTHREAD_MUTEX_INITIALIZER, .idle = PTHREAD_COND_INITIALIZER};

static void start_thread(void);

void omp2gpu_register(omp2gpu_module *module) {
    omp2gpu_watch_process();
    if (omp2gpu_settings()->offload == OMP2GPU_OFFLOAD_NEVER || omp2gpu_is_child) {
        return;
    }
    pthread_mutex_lock(&startup.mutex);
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

static void prepare(omp2gpu_module *module) {
    bool is_first = !startup.opened;
    if (is_first) {
        startup.problem = omp2gpu_copy_text(open_device());
        startup.opened = true;
    }
    if (!startup.problem) {
        module_state *state = module->state;
        state->problem = omp2gpu_copy_text(omp2gpu_device_load_module(module, &state->program));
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
    pthread_cond_broadcast(&startup.idle);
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
    if (startup.busy) {
        pthread_mutex_lock(&startup.mutex);
        while (startup.busy) {
            pthread_cond_wait(&startup.idle, &startup.mutex);
        }
        pthread_mutex_unlock(&startup.mutex);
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
        return NULL;
    }
    omp2gpu_register(kernel->module);
    OMP2GPU_TRY(omp2gpu_await_device());
    const module_state *module = kernel->module->state;
    OMP2GPU_TRY(module->problem);
    omp2gpu_loaded_kernel loaded;
    OMP2GPU_TRY(omp2gpu_device_load_kernel(module->program, kernel->name, &loaded.handle,
                                           &loaded.max_threads));
    kernel->state = memcpy(omp2gpu_new(sizeof loaded), &loaded, sizeof loaded);
    return NULL;
}
