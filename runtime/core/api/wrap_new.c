/* C++'s operator new and delete by their mangled names, which the linker routes through here (see
 * wrapped.txt). The real ones are weak, so that a C program links. A weak reference alone does not
 * make the linker keep the C++ library, so malloc and free stand in when they are missing.
 * SPDX-License-Identifier: 0BSD
 */
#include "track.h"

int __real_posix_memalign(void **memory, size_t alignment, size_t bytes);
void __real_free(void *memory);

static void *stand_in(size_t bytes, size_t alignment, bool may_fail) {
    void *memory = NULL;
    if (__real_posix_memalign(&memory, alignment < 16 ? 16 : alignment, bytes ? bytes : 1) &&
        !may_fail) {
        omp2gpu_fatal((omp2gpu_site){0}, "operator new is out of memory");
    }
    return memory;
}

#define OMP2GPU_NEW(name, parameters, arguments, alignment, may_fail)                       \
    __attribute__((weak)) void *__real_##name parameters;                                   \
    void *__wrap_##name parameters {                                                        \
        return omp2gpu_note_allocated(__real_##name ? __real_##name arguments               \
                                                    : stand_in(bytes, alignment, may_fail), \
                                      bytes);                                               \
    }

#define OMP2GPU_DELETE(name, parameters, arguments)      \
    __attribute__((weak)) void __real_##name parameters; \
    void __wrap_##name parameters {                      \
        omp2gpu_note_freed(memory);                      \
        if (__real_##name) {                             \
            __real_##name arguments;                     \
        } else {                                         \
            __real_free(memory);                         \
        }                                                \
    }

/* Every form of one pair of operators: plain, nothrow, aligned and sized. */
#define OMP2GPU_OPERATORS(make, drop)                                                           \
    OMP2GPU_NEW(make, (size_t bytes), (bytes), 0, false)                                        \
    OMP2GPU_NEW(make##RKSt9nothrow_t, (size_t bytes, void *tag), (bytes, tag), 0, true)         \
    OMP2GPU_NEW(make##St11align_val_t, (size_t bytes, size_t unit), (bytes, unit), unit, false) \
    OMP2GPU_NEW(make##St11align_val_tRKSt9nothrow_t, (size_t bytes, size_t unit, void *tag),    \
                (bytes, unit, tag), unit, true)                                                 \
    OMP2GPU_DELETE(drop, (void *memory), (memory))                                              \
    OMP2GPU_DELETE(drop##m, (void *memory, size_t bytes), (memory, bytes))                      \
    OMP2GPU_DELETE(drop##RKSt9nothrow_t, (void *memory, void *tag), (memory, tag))              \
    OMP2GPU_DELETE(drop##St11align_val_t, (void *memory, size_t unit), (memory, unit))          \
    OMP2GPU_DELETE(drop##mSt11align_val_t, (void *memory, size_t bytes, size_t unit),           \
                   (memory, bytes, unit))                                                       \
    OMP2GPU_DELETE(drop##St11align_val_tRKSt9nothrow_t, (void *memory, size_t unit, void *tag), \
                   (memory, unit, tag))

OMP2GPU_OPERATORS(_Znwm, _ZdlPv)
OMP2GPU_OPERATORS(_Znam, _ZdaPv)
