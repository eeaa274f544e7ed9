/* Memory mappings, which the linker routes through here (see wrapped.txt).
 * SPDX-License-Identifier: 0BSD
 */
#include "track.h"

#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

void *__real_mmap(void *at, size_t bytes, int protection, int flags, int file, off_t offset);
int __real_munmap(void *at, size_t bytes);
void *__real_mremap(void *at, size_t bytes, size_t new_bytes, int flags, ...);
int __real_mprotect(void *at, size_t bytes, int protection);

static omp2gpu_span pages(const void *at, size_t bytes) {
    long length = bytes < OMP2GPU_FAR ? omp2gpu_round_up((long)bytes, sysconf(_SC_PAGESIZE)) : 0;
    return (omp2gpu_span){(long)at, (long)at + length};
}

static void keep_part(const omp2gpu_allocation *whole, omp2gpu_span part) {
    if (!omp2gpu_is_empty(part)) {
        omp2gpu_registry_add(part, whole->kind, whole->name);
    }
}

/* Takes pages out of the registry. What is left of their allocations keeps its data. */
static void forget(omp2gpu_span gone, bool keeps_data, const char *cause) {
    omp2gpu_allocation found;
    while (!omp2gpu_depth && omp2gpu_registry_first(gone, &found)) {
        if (!keeps_data && omp2gpu_includes(gone, found.span)) {
            omp2gpu_registry_remove(found.span.low);
        } else {
            omp2gpu_retire(&found, cause);
            keep_part(&found, (omp2gpu_span){found.span.low, gone.low});
            keep_part(&found, (omp2gpu_span){gone.high, found.span.high});
        }
    }
}

static void remember(void *at, size_t bytes, omp2gpu_kind kind) {
    if (at != MAP_FAILED && !omp2gpu_depth) {
        omp2gpu_registry_add((omp2gpu_span){(long)at, (long)at + (long)bytes}, kind, NULL);
    }
}

/* Files and other processes see a shared mapping without announcing it. */
void *__wrap_mmap(void *at, size_t bytes, int protection, int flags, int file, off_t offset) {
    if (flags & MAP_FIXED) {
        forget(pages(at, bytes), true, "mmap");
    }
    void *mapped = __real_mmap(at, bytes, protection, flags, file, offset);
    if (protection & PROT_READ) {
        remember(mapped, bytes, flags & MAP_SHARED ? OMP2GPU_NONRESIDENT : OMP2GPU_OBJECT);
    }
    return mapped;
}

void *__wrap_mmap64(void *at, size_t bytes, int protection, int flags, int file, off_t offset) {
    return __wrap_mmap(at, bytes, protection, flags, file, offset);
}

int __wrap_munmap(void *at, size_t bytes) {
    forget(pages(at, bytes), false, "munmap");
    return __real_munmap(at, bytes);
}

void *__wrap_mremap(void *at, size_t bytes, size_t new_bytes, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    void *target = flags & MREMAP_FIXED ? va_arg(rest, void *) : NULL;
    va_end(rest);
    if (target) {
        forget(pages(target, new_bytes), true, "mremap");
    }
    omp2gpu_allocation old;
    bool was_known = omp2gpu_registry_at((long)at, &old);
    forget(pages(at, bytes), true, "mremap");
    void *moved = __real_mremap(at, bytes, new_bytes, flags, target);
    if (was_known) {
        bool failed = moved == MAP_FAILED;
        remember(failed ? at : moved, failed ? bytes : new_bytes, old.kind);
    }
    return moved;
}

/* Copies must not run into guard pages, nor be left to write to pages that are read-only. */
int __wrap_mprotect(void *at, size_t bytes, int protection) {
    omp2gpu_span changed = pages(at, bytes);
    if (!(protection & PROT_READ)) {
        forget(changed, true, "mprotect");
    } else if (!(protection & PROT_WRITE) && !omp2gpu_depth) {
        omp2gpu_host_range(OMP2GPU_READ, at, omp2gpu_length(changed), 1, 0, "mprotect", 0);
    }
    return __real_mprotect(at, bytes, protection);
}
