/* A shared library's calls of the allocator pass the linker's wrappers by. It may free or move what
 * the program allocated, so these two definitions stand before the C library's.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "track.h"

#include <dlfcn.h>
#include <stdlib.h>

#ifndef __has_feature
#define __has_feature(name) 0
#endif

/* A sanitizer frees memory before the code that it has instrumented may run. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) && \
    !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer)

#pragma weak dlsym
void __libc_free(void *memory);
void *__libc_realloc(void *memory, size_t bytes);

static void (*_Atomic next_free)(void *);
static void *(*_Atomic next_realloc)(void *, size_t);

/* It fails while it is under way in this thread, since dlsym may free memory itself. */
static bool find_allocator(void) {
    static _Thread_local volatile bool is_searching;
    if (!next_free && !is_searching) {
        is_searching = true;
        next_realloc = dlsym ? __extension__(__typeof__(&realloc)) dlsym(RTLD_NEXT, "realloc")
                             : __libc_realloc;
        next_free = dlsym ? __extension__(__typeof__(&free)) dlsym(RTLD_NEXT, "free") : __libc_free;
        is_searching = false;
    }
    return next_free != NULL;
}

__attribute__((weak)) void free(void *memory) {
    if (find_allocator()) {
        omp2gpu_note_freed(memory);
        next_free(memory);
    }
}

__attribute__((weak)) void *realloc(void *memory, size_t bytes) {
    omp2gpu_allocation old;
    if (!omp2gpu_depth && omp2gpu_registry_at((long)memory, &old)) {
        omp2gpu_retire(&old, "realloc");
    }
    return find_allocator() ? next_realloc(memory, bytes) : NULL;
}

#endif
