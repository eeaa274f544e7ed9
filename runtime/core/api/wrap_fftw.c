/* FFTW's allocators, whose own calls of the C library are not wrapped in a shared library.
 * SPDX-License-Identifier: 0BSD
 */
#include "track.h"

enum { WIDEST_VECTOR = 64 };

void *__real_memalign(size_t alignment, size_t bytes);

/* A weak name takes nothing out of a static library. Then FFTW's `free` is not linked either. */
#define WRAP(name, unit)                                                                  \
    __attribute__((weak)) void *__real_##name(size_t count);                              \
    void *__wrap_##name(size_t count) {                                                   \
        size_t bytes = count * (unit);                                                    \
        void *memory = __real_##name ? __real_##name(count)                               \
                                     : __real_memalign(WIDEST_VECTOR, bytes);             \
        return omp2gpu_note_allocated(memory, bytes);                                     \
    }

WRAP(fftw_malloc, 1)
WRAP(fftw_alloc_real, sizeof(double))
WRAP(fftw_alloc_complex, 2 * sizeof(double))
WRAP(fftwf_malloc, 1)
WRAP(fftwf_alloc_real, sizeof(float))
WRAP(fftwf_alloc_complex, 2 * sizeof(float))
