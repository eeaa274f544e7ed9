/* How heap blocks and declared objects enter and leave the registry.
 * SPDX-License-Identifier: 0BSD
 */
#include "track.h"

#include "../launch/startup.h"

/* An empty allocation still has an address of its own. */
static omp2gpu_span span_of(long address, size_t bytes) {
    return (omp2gpu_span){address, address + omp2gpu_max((long)bytes, 1)};
}

void *omp2gpu_note_allocated(void *memory, size_t bytes) {
    if (memory && !omp2gpu_depth) {
        omp2gpu_registry_add(span_of((long)memory, bytes), OMP2GPU_HEAP, NULL);
        omp2gpu_note_size((long)bytes);
    }
    return memory;
}

void omp2gpu_note_freed(void *memory) {
    if (memory && !omp2gpu_depth) {
        omp2gpu_registry_remove((long)memory);
    }
}

void *omp2gpu_track_scoped(const volatile void *object, size_t bytes, int resident,
                           const char *name) {
    if (bytes == 0) {
        return NULL;
    }
    omp2gpu_kind kind = resident ? OMP2GPU_OBJECT : OMP2GPU_NONRESIDENT;
    omp2gpu_registry_add(span_of((long)object, bytes), kind, name);
    omp2gpu_note_size((long)bytes);
    return (void *)object;
}

void omp2gpu_untrack(void **object) {
    if (*object) {
        omp2gpu_registry_remove((long)*object);
    }
}

static bool is_declared(omp2gpu_span span, int resident) {
    omp2gpu_allocation known;
    return omp2gpu_registry_at(span.low, &known) && omp2gpu_includes(known.span, span) &&
           (known.kind == OMP2GPU_NONRESIDENT || (resident && known.kind == OMP2GPU_OBJECT));
}

/* If two declarations disagree, some accesses go unreported, so that kind wins. */
void *omp2gpu_track(const volatile void *object, size_t bytes, int resident, const char *name) {
    if (!is_declared(span_of((long)object, bytes), resident)) {
        omp2gpu_lock();
        if (!is_declared(span_of((long)object, bytes), resident)) {
            omp2gpu_host_range(OMP2GPU_READ, object, (long)bytes, 1, 0, name, 0);
            omp2gpu_track_scoped(object, bytes, resident, name);
        }
        omp2gpu_unlock();
    }
    return (void *)object;
}
