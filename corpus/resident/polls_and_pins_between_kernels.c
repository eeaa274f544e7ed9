/* Asking about descriptors and processors uses no array, and makes no function an entry point.
 * Nor does an intrinsic.
 * launches: 20
 * to-device: 0
 * to-host: 8
 */
#define _GNU_SOURCE
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/select.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

void fill(double *a, int n, int step)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        a[i] = step + i;
}

static int is_undisturbed(void)
{
    fd_set ready;
    cpu_set_t cores;
    struct timeval now = {0, 0};
    struct pollfd none = {-1, POLLIN, 0};
#ifdef __SSE2__
    now.tv_usec = _mm_cvtsi128_si32(_mm_setzero_si128());
#endif
    FD_ZERO(&ready);
    CPU_ZERO(&cores);
    sched_getaffinity(0, sizeof cores, &cores);
    return select(0, &ready, NULL, NULL, &now) == 0 && !FD_ISSET(0, &ready) &&
           poll(&none, 1, 0) == 0 && CPU_COUNT(&cores) > 0;
}

int main(void)
{
    int n = 50000;
    double *a = malloc(n * sizeof *a);
    void (*steps[])(double *, int, int) = {fill};
    for (int step = 0; step < 20 && is_undisturbed(); step++)
        steps[0](a, n, step);
    printf("%g\n", a[77]);
    return 0;
}
