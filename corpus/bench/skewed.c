/* Applies a sparse matrix again and again. Its row lengths follow a power law:
 * most rows have a few entries, and a few have tens of thousands.
 * tolerance: 1e-9
 */
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned seed = 99;

static unsigned draw(void)
{
    seed = seed * 741103597u + 12347u;
    return seed >> 8;
}

static void apply(int n, const int *start, const int *column, const double *value, const double *x, double *y)
{
    int i, k;

#pragma omp parallel for private(k) schedule(dynamic, 256)
    for (i = 0; i < n; i++) {
        double sum = 0.0;
        for (k = start[i]; k < start[i + 1]; k++)
            sum += value[k] * x[column[k]];
        y[i] = 0.1 + 0.9 * sum;
    }
}

int main(int argc, char **argv)
{
    int small = argc > 1 && strcmp(argv[1], "small") == 0;
    int n = small ? 5003 : 1000000, steps = small ? 4 : 800, i, k, step;
    int *start = malloc((n + 1) * sizeof(int)), *column;
    double *x = malloc(n * sizeof(double)), *y = malloc(n * sizeof(double)), *value, t0, t1, sum = 0.0;

    start[0] = 0;
    for (i = 0; i < n; i++)
        start[i + 1] = start[i] + (int)fmin(3.0 * pow((draw() + 1) / 16777216.0, -0.8), 50000.0);
    column = malloc(start[n] * sizeof(int));
    value = malloc(start[n] * sizeof(double));
    for (i = 0; i < n; i++) {
        x[i] = y[i] = i % 7;
        for (k = start[i]; k < start[i + 1]; k++) {
            column[k] = (i + 3 * (k - start[i]) + draw() % 64) % n;
            value[k] = (0.5 + draw() % 64 / 64.0) / (start[i + 1] - start[i]);
        }
    }

    t0 = omp_get_wtime();
    for (step = 0; step < steps; step += 2) {
        apply(n, start, column, value, x, y);
        apply(n, start, column, value, y, x);
    }
    for (i = 0; i < n; i++)
        sum += x[i] * (1 + i % 61);
    t1 = omp_get_wtime();

    printf("sum %.14e\n", sum);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
    return 0;
}
