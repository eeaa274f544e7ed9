/* Limits at the end of their types stand for no limit, in kernels and in the host's loops.
 * expect: either
 */
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define N 1000

static void refill(double *a, double *b, int by)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        a[i] = i % 50 == 49 ? 0 : i + by;
        b[i] = -by;
    }
}

static void refill_on_host(double *a, int by)
{
    for (int i = 0; i < N; i++)
        a[i] = i % 50 == 49 ? 0 : i + by;
}

static double total(const double *a)
{
    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += a[i] * (i + 1);
    return sum;
}

static double until_zero(const double *a, long limit)
{
    double sum = 0;
    for (long i = 0; i < limit; i++) {
        if (a[i] == 0)
            break;
        sum += a[i];
    }
    return sum;
}

static double until_zero_from_below(const double *a, int limit)
{
    double sum = 0;
    for (int i = -10; i < limit; i++) {
        if (a[i + 10] == 0)
            return sum;
        sum += a[i + 10];
    }
    return -1;
}

static void runs(const double *a, double *b, size_t limit)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        for (size_t j = 0; j < limit; j++) {
            if (a[i + j] == 0)
                break;
            b[i] += a[i + j];
        }
}

static void clamped(const double *a, double *b, long last)
{
#pragma omp parallel for
    for (long i = 0; i < N; i++)
        b[i] = a[i < last ? i : last];
}

static void periodic(const double *a, double *b, long period)
{
#pragma omp parallel for
    for (long i = 0; i < N; i++)
        b[i] = a[i % period];
}

static void clear_between(double *a, long low, long high)
{
    for (long i = low; i <= high; i++)
        a[i] = 0;
}

static void backwards(const double *a, double *b, int step)
{
#pragma omp parallel for
    for (int i = 0; i < N / 20; i++)
        for (int j = 10; j < step; j += step)
            b[20 * i + j] = a[i];
}

int main(int argc, char **argv)
{
    double *a = malloc(N * sizeof *a), *b = malloc(N * sizeof *b);
    int zero = argc - 1;
    refill(a, b, 1);
    printf("host long %.1f\n", until_zero(a, LONG_MAX - zero));
    refill(a, b, 2);
    printf("host int %.1f\n", until_zero_from_below(a, INT_MAX - zero));
    refill_on_host(a, 3);
    runs(a, b, SIZE_MAX - zero);
    printf("size %.1f\n", total(b));
    refill_on_host(a, 4);
    clamped(a, b, LONG_MAX - zero);
    printf("minimum %.1f\n", total(b));
    refill_on_host(a, 5);
    periodic(a, b, LONG_MAX - zero);
    printf("remainder %.1f\n", total(b));
    refill(a, b, 6);
    clear_between(a, LONG_MAX - zero, LONG_MIN + zero);
    printf("empty %.1f\n", total(a));
    refill(a, b, 7);
    total(b);
    refill_on_host(b, 8);
    backwards(a, b, -argc);
    printf("step %.1f\n", total(b));
    return 0;
}
