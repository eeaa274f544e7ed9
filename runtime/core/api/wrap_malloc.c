/* The C allocator, which the linker routes through here (see wrapped.txt). An allocation leaves
 * the registry before it is freed, since another thread may get its address at once.
 * SPDX-License-Identifier: 0BSD
 */
#include "track.h"

#include <errno.h>

void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *memory, size_t bytes);
void __real_free(void *memory);
int __real_posix_memalign(void **memory, size_t alignment, size_t bytes);
void *__real_aligned_alloc(size_t alignment, size_t bytes);
void *__real_memalign(size_t alignment, size_t bytes);
void *__real_valloc(size_t bytes);
char *__real_strdup(const char *text);

void *__wrap_malloc(size_t bytes) { return omp2gpu_note_allocated(__real_malloc(bytes), bytes); }

void *__wrap_calloc(size_t count, size_t bytes) {
    return omp2gpu_note_allocated(__real_calloc(count, bytes), count * bytes);
}

void __wrap_free(void *memory) {
    omp2gpu_note_freed(memory);
    __real_free(memory);
}

void *__wrap_realloc(void *memory, size_t bytes) {
    omp2gpu_allocation old;
    bool was_known = !omp2gpu_depth && omp2gpu_registry_at((long)memory, &old);
    if (was_known) {
        omp2gpu_retire(&old, "realloc");
    }
    void *moved = __real_realloc(memory, bytes);
    if (!moved && bytes > 0 && was_known) {
        omp2gpu_registry_add(old.span, old.kind, old.name);
    }
    return omp2gpu_note_allocated(moved, bytes);
}

void *__wrap_reallocarray(void *memory, size_t count, size_t bytes) {
    size_t total;
    if (__builtin_mul_overflow(count, bytes, &total)) {
        errno = ENOMEM;
        return NULL;
    }
    return __wrap_realloc(memory, total);
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes) {
    int error = __real_posix_memalign(memory, alignment, bytes);
    if (!error) {
        omp2gpu_note_allocated(*memory, bytes);
    }
    return error;
}

void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
    return omp2gpu_note_allocated(__real_aligned_alloc(alignment, bytes), bytes);
}

void *__wrap_memalign(size_t alignment, size_t bytes) {
    return omp2gpu_note_allocated(__real_memalign(alignment, bytes), bytes);
}

void *__wrap_valloc(size_t bytes) { return omp2gpu_note_allocated(__real_valloc(bytes), bytes); }

char *__wrap_strdup(const char *text) {
    return omp2gpu_note_allocated(__real_strdup(text), strlen(text) + 1);
}
