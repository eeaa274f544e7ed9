/* A loop runs on the CPU while the rounding mode, flush-to-zero or a trap is set.
 * expect: either
 */
#define _GNU_SOURCE
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

static double x[4000], y[4000];

static void step(const char *what)
{
#pragma omp for
    for (int i = 0; i < 4000; i++)
        y[i] = i % 2 ? nearbyint(x[i]) : x[i] * 1e-160 * 1e-160;
#pragma omp single
    printf("%s: %.1f %d\n", what, y[3] + y[3999], y[3998] > 0);
}

int main(void)
{
    for (int i = 0; i < 4000; i++)
        x[i] = i + 0.25;
#pragma omp parallel
    {
        fenv_t usual;
        fegetenv(&usual);
        step("nearest");
        fesetround(FE_UPWARD);
        step("upward");
        fesetenv(&usual);
#ifdef __x86_64__
        _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
#endif
        step("flushing");
        fesetenv(&usual);
        feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
        step("trapping");
        fesetenv(&usual);
        step("nearest again");
    }
    return 0;
}
