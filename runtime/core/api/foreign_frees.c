/* The linker routes only the program's own calls through the runtime. A shared library may free or
 * resize the program's memory too, as getline and std::string do. The registry would then give its
 * old size to whatever comes to lie there. So the program also defines these two, for the loader.
 *
 * The loader calls them while it sets up thread-local variables, so they use none unless the memory
 * is the program's.
 *
 * SPDX-License-Identifier: 0BSD
 */
#include "process.h"

#include <dlfcn.h>
#include <pthread.h>

#include "track.h"

#ifndef __has_feature
#define __has_feature(name) 0
#endif

/* A sanitizer frees memory before the code that it has instrumented can run. */
#if !defined __SANITIZE_ADDRESS__ && !defined __SANITIZE_THREAD__ && \
    !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer)

static void *_Atomic next_free, *_Atomic next_realloc;

static void forget(void *memory) {
    omp2gpu_allocation known;
    if (!omp2gpu_is_forking() && omp2gpu_registry_at((long)memory, &known) &&
        known.span.low == (long)memory && !omp2gpu_depth) {
        omp2gpu_retire(&known, "a shared library");
    }
}

/* dlsym may itself call free, which then gets null. */
static void *find(void *_Atomic *next, const char *name) {
    static _Atomic pthread_t seeker;
    if (!*next && !pthread_equal(seeker, pthread_self())) {
        seeker = pthread_self();
        void *found = dlsym(RTLD_NEXT, name);
        *next = found ? found : dlsym(RTLD_DEFAULT, name);
        seeker = 0;
    }
    return *next;
}

OMP2GPU_INTERPOSED void free(void *memory) {
    void (*pass_on)(void *) = __extension__(void (*)(void *)) find(&next_free, "free");
    forget(memory);
    if (pass_on) {
        pass_on(memory);
    }
}

OMP2GPU_INTERPOSED void *realloc(void *memory, size_t bytes) {
    __typeof__(realloc) *pass_on = __extension__(__typeof__(realloc) *) find(&next_realloc, "realloc");
    forget(memory);
    return pass_on ? pass_on(memory, bytes) : NULL;
}

#endif
