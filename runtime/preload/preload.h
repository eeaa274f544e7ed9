/* `omp2gpu verify` preloads the libraries of this folder into the programs that it runs. They are no
 * part of a conversion's output. A launcher and the program's children load them too, and must not
 * notice.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_PRELOAD_H
#define OMP2GPU_PRELOAD_H

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* The function that this library hides, or null. */
#define NEXT(name)                                                \
    ({                                                            \
        static void *_Atomic next;                                \
        (__typeof__(name) *)(next ?: (next = dlsym(RTLD_NEXT, #name))); \
    })

static inline bool is_the_program(void) {
    const char *path = getenv("OMP2GPU_TRIAL_PROGRAM");
    struct stat wanted, own;
    return path && stat(path, &wanted) == 0 && stat("/proc/self/exe", &own) == 0 &&
           wanted.st_dev == own.st_dev && wanted.st_ino == own.st_ino;
}

static inline bool is_set_to(const char *name, const char *value) {
    return strcmp(getenv(name) ?: "", value) == 0;
}

#endif
