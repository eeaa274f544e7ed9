/* Every launch comes here, and <fenv.h> is slow on x86-64, where it also saves the x87 unit.
 * SPDX-License-Identifier: 0BSD
 */
#include "fp_state.h"

#ifdef __x86_64__
#include <xmmintrin.h>

enum { FLUSHES = 0x8040 };

static _Thread_local unsigned programs_state;

static bool rounds_to_nearest(void) { return _MM_GET_ROUNDING_MODE() == _MM_ROUND_NEAREST; }
static bool has_traps(void) { return _MM_GET_EXCEPTION_MASK() != _MM_MASK_MASK; }
static bool flushes_to_zero(void) { return _mm_getcsr() & FLUSHES; }

static void set_state(unsigned state) {
    if (_mm_getcsr() != state) {
        _mm_setcsr(state);
    }
}

void omp2gpu_fp_enter(void) {
    programs_state = _mm_getcsr();
    set_state((programs_state & _MM_EXCEPT_MASK) | _MM_MASK_MASK);
}

void omp2gpu_fp_leave(void) { set_state(programs_state); }

void omp2gpu_fp_round(int direction) {
    _MM_SET_ROUNDING_MODE(direction > 0   ? _MM_ROUND_UP
                          : direction < 0 ? _MM_ROUND_DOWN
                                          : _MM_ROUND_NEAREST);
}

#else
#include <fenv.h>
#include <float.h>

static _Thread_local fenv_t programs_state;

static bool rounds_to_nearest(void) { return fegetround() == FE_TONEAREST; }
static bool has_traps(void) { return fegetexcept() > 0; }

/* The product is exact, so it raises nothing unless it is flushed. */
static bool flushes_to_zero(void) {
    volatile double least = DBL_MIN, half = least * 0.5;
    return half == 0;
}

void omp2gpu_fp_enter(void) {
    fegetenv(&programs_state);
    fesetenv(FE_DFL_ENV);
}

void omp2gpu_fp_leave(void) { fesetenv(&programs_state); }

void omp2gpu_fp_round(int direction) {
    fesetround(direction > 0 ? FE_UPWARD : direction < 0 ? FE_DOWNWARD : FE_TONEAREST);
}
#endif

/* omp2gpu.h defines this in the files that are so compiled. */
#ifndef OMP2GPU_RELAXED_FP_
extern const char omp2gpu_relaxed_fp __attribute__((weak));
#endif

bool omp2gpu_fp_is_relaxed(void) {
    const char *volatile mark = &omp2gpu_relaxed_fp;
    return mark != NULL;
}

const char *omp2gpu_fp_problem(void) {
    if (!rounds_to_nearest()) {
        return "the rounding mode is not to nearest";
    }
    if (has_traps()) {
        return "floating-point exceptions are set to trap";
    }
    bool flushes = flushes_to_zero() && !omp2gpu_fp_is_relaxed();
    return flushes ? "denormal numbers are flushed to zero" : NULL;
}
