/* A driver is a shared library that takes the process for its own: PoCL and LLVM replace signal
 * handlers, start children and set variables, from any thread and whenever they compile. Undoing
 * that afterwards would race with the program. So the files of this folder define those functions
 * of the C library, and the loader binds the driver's calls to them. A call is the driver's if
 * omp2gpu_depth is above zero; any other is passed on.
 *
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_INTERPOSE_H
#define OMP2GPU_INTERPOSE_H

#include "../../core/base/support.h"

#include <dlfcn.h>

/* Sets an environment variable that the program does not see. */
void omp2gpu_set_for_driver(const char *name, const char *value, bool replaces);

/* The C library comes first if the runtime is a shared library that only another one needs. */
static inline void *omp2gpu_find_next(const char *name) {
    void *found = dlsym(RTLD_NEXT, name);
    if (!found && !(found = dlsym(RTLD_DEFAULT, name))) {
        omp2gpu_fatal((omp2gpu_site){0}, "a program that loads a driver cannot be linked statically");
    }
    return found;
}

/* Defines next_NAME(), the C library's function. It is looked up before a signal handler can need
 * it, but another library's constructor may come earlier still. */
#define OMP2GPU_DEFINE_NEXT(name)                      \
    static __typeof__(name) *next_##name(void) {       \
        static void *_Atomic found;                    \
        if (!found) {                                  \
            found = omp2gpu_find_next(#name);          \
        }                                              \
        return __extension__(__typeof__(name) *) found; \
    }                                                  \
    __attribute__((constructor(101))) static void find_##name(void) { next_##name(); }

#endif
