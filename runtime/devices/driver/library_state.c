/* The driver has variables and random numbers of its own, and takes no standard descriptor.
 * SPDX-License-Identifier: 0BSD
 */
#include "interpose.h"

#include <unistd.h>

#include "../../core/base/threads.h"
#include "../../core/launch/startup.h"

typedef struct variable {
    const char *name;
    char *value;
    const struct variable *earlier;
} variable;

static const variable *_Atomic set_by_driver;
static _Thread_local unsigned drivers_seed = 1;

OMP2GPU_DEFINE_NEXT(setenv)
OMP2GPU_DEFINE_NEXT(rand)
OMP2GPU_DEFINE_NEXT(srand)
OMP2GPU_DEFINE_NEXT(close)

/* It looks nothing up with dlsym, since allocators call it while they set themselves up. */
OMP2GPU_INTERPOSED char *getenv(const char *name) {
    for (const variable *own = omp2gpu_depth ? set_by_driver : NULL; own; own = own->earlier) {
        if (strcmp(own->name, name) == 0) {
            return own->value;
        }
    }
    size_t length = strlen(name);
    char **entry = omp2gpu_thread_is_own ? omp2gpu_first_environment : environ;
    for (; entry && *entry && length > 0; entry++) {
        if (**entry == *name && strncmp(*entry, name, length) == 0 && (*entry)[length] == '=') {
            return *entry + length + 1;
        }
    }
    return NULL;
}

void omp2gpu_set_for_driver(const char *name, const char *value, bool replaces) {
    if (replaces || !getenv(name)) {
        variable *own = omp2gpu_new(sizeof *own);
        *own = (variable){omp2gpu_copy_text(name), omp2gpu_copy_text(value), set_by_driver};
        while (!atomic_compare_exchange_weak(&set_by_driver, &own->earlier, own)) {
        }
    }
}

OMP2GPU_INTERPOSED int setenv(const char *name, const char *value, int replaces) {
    if (!omp2gpu_depth) {
        return next_setenv()(name, value, replaces);
    }
    omp2gpu_set_for_driver(name, value, replaces);
    return 0;
}

/* LLVM names its temporary files so, where the C library has no arc4random. */
OMP2GPU_INTERPOSED int rand(void) {
    static atomic_uint draws;
    if (!omp2gpu_depth) {
        return next_rand()();
    }
    drivers_seed += (unsigned)getpid() + draws++;
    return rand_r(&drivers_seed);
}

OMP2GPU_INTERPOSED void srand(unsigned seed) {
    if (omp2gpu_depth) {
        drivers_seed = seed;
    } else {
        next_srand()(seed);
    }
}

/* A program that closes a standard descriptor counts on getting it from its next open or dup. */
OMP2GPU_INTERPOSED int close(int descriptor) {
    if (descriptor >= STDIN_FILENO && descriptor <= STDERR_FILENO && !omp2gpu_depth) {
        omp2gpu_await_device();
        omp2gpu_wait();
    }
    return next_close()(descriptor);
}
