/* Integrates the viscous Burgers equation on a ring with a three-stage Runge-Kutta method. Each
 * stage computes the rates, and then blends them into the state.
 * tolerance: 1e-9
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void rates(int n, const double *u, double *rate)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        double left = u[i > 0 ? i - 1 : n - 1], right = u[i < n - 1 ? i + 1 : 0];
        rate[i] = 0.25 * (left * left - right * right) + 0.6 * (left - 2.0 * u[i] + right);
    }
}

static void blend(int n, double old, const double *u, const double *stage, const double *rate,
                  double *out)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        out[i] = old * u[i] + (1.0 - old) * (stage[i] + 0.4 * rate[i]);
}

int main(int argc, char **argv)
{
    int small = argc > 1 && strcmp(argv[1], "small") == 0;
    int n = small ? 3001 : 200000, steps = small ? 30 : 12000;
    double *u = malloc(n * sizeof *u), *first = malloc(n * sizeof *u);
    double *second = malloc(n * sizeof *u), *rate = malloc(n * sizeof *u), sum = 0.0;

    for (int i = 0; i < n; i++)
        u[i] = 0.2 + abs(i % 3000 - 1500) / 2000.0 + i / 700 % 3 / 10.0;

    double t0 = omp_get_wtime();
    for (int step = 0; step < steps; step++) {
        rates(n, u, rate);
        blend(n, 0.0, u, u, rate, first);
        rates(n, first, rate);
        blend(n, 0.75, u, first, rate, second);
        rates(n, second, rate);
        blend(n, 1.0 / 3.0, u, second, rate, u);
    }
    for (int i = 0; i < n; i++)
        sum += u[i] * u[i] * (1 + i % 61);
    double t1 = omp_get_wtime();
    printf("sum %.14e\n", sum);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
    return 0;
}
