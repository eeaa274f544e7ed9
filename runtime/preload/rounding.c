/* Runs the original with every result rounded up, or down: in its parallel regions, or everywhere.
 * How far that moves a printed number shows how much of it is rounding error.
 * SPDX-License-Identifier: 0BSD
 */
#include "preload.h"

#include <fenv.h>
#include <math.h>
#include <stdint.h>

static int in_regions = FE_TONEAREST, elsewhere = FE_TONEAREST;

__attribute__((constructor)) static void start(void) {
    if (is_the_program()) {
        in_regions = is_set_to("OMP2GPU_TRIAL_ROUNDING", "up") ? FE_UPWARD : FE_DOWNWARD;
        elsewhere = is_set_to("OMP2GPU_TRIAL_SCOPE", "everywhere") ? in_regions : FE_TONEAREST;
        fesetround(elsewhere);
    }
}

/* ---- gcc's regions ---- */

typedef struct {
    void (*body)(void *);
    void *data;
} region;

static void run_rounded(void *given) {
    const region *own = given;
    int before = fegetround();
    fesetround(in_regions);
    own->body(own->data);
    fesetround(before);
}

#define UNPACK(...) __VA_ARGS__
#define REGION(name, parameters, ...)                                     \
    void name(void (*body)(void *), void *data, UNPACK parameters) {      \
        NEXT(name)(run_rounded, &(region){body, data}, __VA_ARGS__);      \
    }
#define LOOP(name)                                                                           \
    REGION(name, (unsigned team, long start, long end, long step, unsigned flags), team, start, \
           end, step, flags)
#define CHUNKED_LOOP(name)                                                                     \
    REGION(name, (unsigned team, long start, long end, long step, long chunk, unsigned flags), \
           team, start, end, step, chunk, flags)

REGION(GOMP_parallel, (unsigned team, unsigned flags), team, flags)
LOOP(GOMP_parallel_loop_runtime)
LOOP(GOMP_parallel_loop_maybe_nonmonotonic_runtime)
CHUNKED_LOOP(GOMP_parallel_loop_dynamic)
CHUNKED_LOOP(GOMP_parallel_loop_guided)
CHUNKED_LOOP(GOMP_parallel_loop_nonmonotonic_dynamic)
CHUNKED_LOOP(GOMP_parallel_loop_nonmonotonic_guided)

/* ---- clang's regions, through OpenMP's tool interface; gcc has no header for it ---- */

enum { OMPT_IMPLICIT_TASK_CALLBACK = 7, OMPT_SCOPE_BEGIN = 1, OMPT_TASK_IMPLICIT = 2 };

static void on_task(int endpoint, void *team, void *task, unsigned size, unsigned index, int flags) {
    (void)team, (void)task, (void)size, (void)index;
    if (flags & OMPT_TASK_IMPLICIT) {
        fesetround(endpoint == OMPT_SCOPE_BEGIN ? in_regions : elsewhere);
    }
}

static int start_tool(void *(*look_up)(const char *), int device, void *data) {
    (void)device, (void)data;
    int (*set_callback)(int, void *) = look_up("ompt_set_callback");
    set_callback(OMPT_IMPLICIT_TASK_CALLBACK, on_task);
    return 1;
}

static void end_tool(void *data) { (void)data; }

void *ompt_start_tool(unsigned version, const char *runtime) {
    static void *tool[] = {start_tool, end_tool, NULL};
    (void)version, (void)runtime;
    return is_the_program() ? tool : NULL;
}

/* ---- Math functions ignore the rounding mode, yet their last bits differ on a device ---- */

static bool is_perturbed(void) { return in_regions != FE_TONEAREST && fegetround() == in_regions; }
static double limit(void) { return in_regions == FE_UPWARD ? INFINITY : -INFINITY; }

/* A result with few digits, such as pow(2, 3), is exact on any device. */
static double nudged(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits & 0xfffff && is_perturbed() ? nextafter(value, limit()) : value;
}

static float nudgedf(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits & 0xff && is_perturbed() ? nextafterf(value, (float)limit()) : value;
}

#define UNARY(name)                                             \
    double name(double x) { return nudged(NEXT(name)(x)); }     \
    float name##f(float x) { return nudgedf(NEXT(name##f)(x)); }
#define BINARY(name)                                                      \
    double name(double x, double y) { return nudged(NEXT(name)(x, y)); }  \
    float name##f(float x, float y) { return nudgedf(NEXT(name##f)(x, y)); }
#define SINE_AND_COSINE(name, type, nudge)         \
    void name(type x, type *sine, type *cosine) {  \
        NEXT(name)(x, sine, cosine);               \
        *sine = nudge(*sine);                      \
        *cosine = nudge(*cosine);                  \
    }

UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan)
UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh)
UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p)
UNARY(cbrt) UNARY(erf) UNARY(erfc) UNARY(tgamma) UNARY(lgamma)
BINARY(pow) BINARY(atan2) BINARY(hypot)
SINE_AND_COSINE(sincos, double, nudged)
SINE_AND_COSINE(sincosf, float, nudgedf)
