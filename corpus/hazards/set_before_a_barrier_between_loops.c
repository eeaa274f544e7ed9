/* The last thread sets what only the second loop reads, in a callee or through a pointer. The first
 * loop's barrier makes that safe, so one kernel for both must not take those values before it.
 * Nor may the code after a sum take early what the summing loop stores through a pointer.
 * launches: 900
 */
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

enum { N = 100, STEPS = 150 };

static unsigned long a[N], b[N], scale = 1;

static void set_scale(int step)
{
    usleep(300);
    scale = step + 2;
}

int main(void)
{
    unsigned long shift = 0, *to_shift = &shift;
#pragma omp parallel
    for (int step = 0; step < STEPS; step++) {
        if (omp_get_thread_num() == omp_get_num_threads() - 1) set_scale(step);
#pragma omp for
        for (int i = 0; i < N; i++) a[i] += step < 0 ? scale : 3;
#pragma omp for
        for (int i = 0; i < N; i++) b[i] += a[i] * scale;
    }
#pragma omp parallel
    for (int step = 0; step < STEPS; step++) {
        if (omp_get_thread_num() == omp_get_num_threads() - 1) {
            usleep(300);
            *to_shift = step;
        }
#pragma omp for
        for (int i = 0; i < N; i++) a[i] += i;
#pragma omp for
        for (int i = 0; i < N; i++) b[i] += a[i] * shift;
    }
    unsigned long sum, last = 0, rest = 0, *places[N];
    for (int i = 0; i < N; i++) places[i] = i == 17 ? &last : &b[i];
    printf("%lu %lu\n", a[N - 1], b[N - 1]);
    for (int step = 0; step < STEPS; step++) {
        sum = 0;
#pragma omp parallel for reduction(+ : sum)
        for (int i = 0; i < N; i++) {
            sum += a[i];
            *places[i] = a[i] + step;
        }
        rest = sum % 100 + last;
#pragma omp parallel for
        for (int i = 0; i < N; i++) a[i] += rest;
    }
    printf("%lu %lu\n", a[N - 1], rest);
    return 0;
}
