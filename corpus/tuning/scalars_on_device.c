/* The sums of a time loop stay on the device, and a kernel makes its test of convergence. The host
 * runs ahead, and its counter and pointers are set back to the step in which the test ended the loop.
 * The first 128 steps take the loops' own kernels, since the arrays are small.
 * launches: 1000
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 300 };

static double dot(int n, const double *a, const double *b)
{
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < n; i++) sum += a[i] * b[i];
    return sum;
}

/* All numbers are small integers, so that no order of a sum shows. */
static void mix(int n, double by, const double *from, double *to)
{
    double *part = malloc(n * sizeof *part);
#pragma omp parallel for
    for (int i = 0; i < n; i++) part[i] = from[(i + 1) % n] + by * from[i];
#pragma omp parallel for
    for (int i = 0; i < n; i++) to[i] = fmod(part[i] + i, 11);
    free(part);
}

static void until_converged(double *x, double *y, double goal, int limit)
{
    double total = 0;
    int steps = 0;
    while (steps < limit && total < goal) {
        double size = floor(sqrt(dot(N, x, x)));
        mix(N, size, x, y);
        total += size;
        double *old = x;
        x = y;
        y = old;
        if (++steps % 97 == 0) printf("step %d: %.0f %.0f\n", steps, total, x[7]);
    }
    printf("%d steps: %.0f %.0f %.0f\n", steps, total, x[5], y[5]);
}

/* Its print makes the host wait in each step, but not between the two kernels. */
static void with_history(double *x, double *y)
{
    for (int step = 0; step < 140; step++) {
        double size = dot(N, x, y);
        mix(N, size, x, y);
        printf("%.0f%c", size, step % 20 == 19 ? '\n' : ' ');
    }
}

static void in_one_team(double *x)
{
    double sum = 0, shift = 0, mean = 0;
#pragma omp parallel
    for (int step = 0; step < 140; step++) {
#pragma omp for reduction(+ : sum)
        for (int i = 0; i < N; i++) sum += x[i];
#pragma omp single
        {
            shift = floor(sum / 7);
            mean += sum;
            sum = 0;
        }
#pragma omp for
        for (int i = 0; i < N; i++) x[i] = fmod(x[i] + shift + i, 13);
    }
    printf("%.0f %.0f %.0f\n", mean, shift, x[9]);
}

int main(void)
{
    double *x = malloc(N * sizeof *x), *y = malloc(N * sizeof *y);
    for (int i = 0; i < N; i++) x[i] = y[i] = i % 5;
    until_converged(x, y, 25000, 1000);
    until_converged(x, y, 3000, 33);
    until_converged(x, y, 1e9, 10);
    until_converged(x, y, 50, 10);
    with_history(x, y);
    in_one_team(x);
    return 0;
}
