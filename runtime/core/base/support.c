/* Lists, messages and the lock.
 * SPDX-License-Identifier: 0BSD
 */
#include "support.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "fp_state.h"

void *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *memory, size_t bytes);
void __real_free(void *memory);
_Noreturn void __real__Exit(int status);

_Thread_local int omp2gpu_depth;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int times_locked, programs_errno;

static void *checked(void *memory) {
    if (!memory) {
        omp2gpu_fatal((omp2gpu_site){0}, "out of host memory");
    }
    return memory;
}

void *omp2gpu_new(size_t bytes) { return checked(__real_calloc(1, bytes ? bytes : 1)); }

void omp2gpu_delete(void *memory) { __real_free(memory); }

void *omp2gpu_grow(void *items, size_t *capacity, size_t wanted, size_t item_bytes) {
    *capacity = wanted > 2 * *capacity ? wanted : 2 * *capacity;
    return checked(__real_realloc(items, *capacity * item_bytes));
}

/* Most lists arrive in order. */
void omp2gpu_sort(void *items, size_t count, size_t item_bytes,
                  int (*compare)(const void *, const void *)) {
    for (size_t index = 1; index < count; index++) {
        const char *item = (const char *)items + index * item_bytes;
        if (compare(item - item_bytes, item) > 0) {
            qsort(items, count, item_bytes, compare);
            return;
        }
    }
}

void omp2gpu_warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    flockfile(stderr);
    fputs("omp2gpu: warning: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    funlockfile(stderr);
    va_end(arguments);
}

/* Exit handlers are skipped, since they would read data that is lost. */
void omp2gpu_fatal(omp2gpu_site site, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("omp2gpu: error: ", stderr);
    if (site.file) {
        fprintf(stderr, "%s:%d: ", site.file, site.line);
    }
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    fflush(NULL);
    __real__Exit(EXIT_FAILURE);
}

const char *omp2gpu_problem(const char *format, ...) {
    static _Thread_local char kept[512];
    char text[sizeof kept]; /* An argument may be the previous problem. */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return strcpy(kept, text);
}

char *omp2gpu_copy_text(const char *text) {
    return text ? strcpy(omp2gpu_new(strlen(text) + 1), text) : NULL;
}

/* `verify` plays a recorded clock back to whatever is not the runtime's. */
long omp2gpu_nanoseconds(void) {
    struct timespec now;
    omp2gpu_depth++;
    clock_gettime(CLOCK_MONOTONIC, &now);
    omp2gpu_depth--;
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

double omp2gpu_seconds(void) { return 1e-9 * (double)omp2gpu_nanoseconds(); }

/* FNV-1a. */
uint64_t omp2gpu_hash(uint64_t hash, const void *data, size_t bytes) {
    for (size_t index = 0; index < bytes; index++) {
        hash = (hash ^ ((const unsigned char *)data)[index]) * 0x100000001b3u;
    }
    return hash;
}

void omp2gpu_lock(void) {
    if (times_locked++ == 0) {
        programs_errno = errno;
        omp2gpu_fp_enter();
        pthread_mutex_lock(&mutex);
    }
    omp2gpu_depth++;
}

void omp2gpu_unlock(void) {
    omp2gpu_depth--;
    if (--times_locked == 0) {
        pthread_mutex_unlock(&mutex);
        omp2gpu_fp_leave();
        errno = programs_errno;
    }
}

void omp2gpu_reset_lock_in_child(void) {
    if (times_locked == 0) {
        pthread_mutex_init(&mutex, NULL);
    }
}
