/* Diffuses a field in a cube by implicit steps along each axis in turn. Every line is a tridiagonal
 * system, which the Thomas algorithm solves with two work arrays.
 * tolerance: 1e-10
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST 256

static void solve_line(int n, long stride, double *u, const double *rate)
{
    double upper[LONGEST], right[LONGEST];
    upper[0] = 0.0;
    right[0] = u[0];
    for (int at = 1; at < n - 1; at++) {
        double r = rate[at * stride];
        double pivot = 1.0 / (1.0 + 2.0 * r + r * upper[at - 1]);
        upper[at] = -r * pivot;
        right[at] = (u[at * stride] + r * right[at - 1]) * pivot;
    }
    for (int at = n - 2; at > 0; at--)
        u[at * stride] = right[at] - upper[at] * u[(at + 1) * stride];
}

static void step(int n, double *u, const double *rate)
{
    long plane = (long)n * n;
#pragma omp parallel for
    for (int k = 0; k < n; k++)
        for (int j = 0; j < n; j++)
            solve_line(n, 1, u + k * plane + j * n, rate + k * plane + j * n);
#pragma omp parallel for
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++)
            solve_line(n, n, u + k * plane + i, rate + k * plane + i);
#pragma omp parallel for
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            solve_line(n, plane, u + j * n + i, rate + j * n + i);
}

int main(int argc, char **argv)
{
    int small = argc > 1 && strcmp(argv[1], "small") == 0;
    int n = small ? 37 : 240, steps = small ? 4 : 150;
    long cells = (long)n * n * n;
    double *u = malloc(sizeof(double) * cells), *rate = malloc(sizeof(double) * cells);
    double sum = 0.0;
    for (long at = 0; at < cells; at++) {
        u[at] = at * 7 % 23;
        rate[at] = 0.1 + at % 5 / 8.0;
    }

    double t0 = omp_get_wtime();
    for (int t = 0; t < steps; t++)
        step(n, u, rate);
    for (long at = 0; at < cells; at += 3)
        sum += u[at] * (1 + (at & 63));
    double t1 = omp_get_wtime();

    printf("sum %.14e\n", sum);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
    free(u);
    free(rate);
    return 0;
}
