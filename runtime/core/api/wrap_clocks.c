/* C++'s clocks by their mangled names, which the linker routes through here (see wrapped.txt). They
 * wait for the kernels also where no call could be put before them, as in a template that times any
 * lambda. The system's clocks stand in if the linker has dropped the C++ library.
 * SPDX-License-Identifier: 0BSD
 */
#include "../base/support.h"

#include <time.h>

static long nanoseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

#define OMP2GPU_CLOCK(name, clock)                                   \
    __attribute__((weak)) long __real_##name(void);                  \
    long __wrap_##name(void) {                                       \
        omp2gpu_wait();                                              \
        return __real_##name ? __real_##name() : nanoseconds(clock); \
    }

/* libstdc++'s `high_resolution_clock` is its `system_clock`, and libc++'s its `steady_clock`. */
OMP2GPU_CLOCK(_ZNSt6chrono3_V212system_clock3nowEv, CLOCK_REALTIME)
OMP2GPU_CLOCK(_ZNSt6chrono3_V212steady_clock3nowEv, CLOCK_MONOTONIC)
OMP2GPU_CLOCK(_ZNSt3__16chrono12steady_clock3nowEv, CLOCK_MONOTONIC)
