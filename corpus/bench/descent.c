/* Solves a screened Poisson problem on a square by a fixed number of steps of steepest descent.
 * The length of each step comes from two sums.
 * tolerance: 1e-6
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    int small = argc > 1 && strcmp(argv[1], "small") == 0;
    int n = small ? 63 : 1024, steps = small ? 40 : 8000, i, j, step;
    double *x = calloc(n * n, sizeof(double)), *r = calloc(n * n, sizeof(double));
    double *q = calloc(n * n, sizeof(double)), t0, t1, rr, rq, alpha, sum = 0.0;

    for (i = 1; i < n - 1; i++)
        for (j = 1; j < n - 1; j++)
            r[i * n + j] = 1 + (i / 17 + j / 29) % 5;

    t0 = omp_get_wtime();
    for (step = 0; step < steps; step++) {
        rr = rq = 0.0;
#pragma omp parallel for private(j) reduction(+:rr, rq)
        for (i = 1; i < n - 1; i++)
            for (j = 1; j < n - 1; j++) {
                int at = i * n + j;
                q[at] = 4.002 * r[at] - r[at - n] - r[at + n] - r[at - 1] - r[at + 1];
                rr += r[at] * r[at];
                rq += r[at] * q[at];
            }
        alpha = rr / rq;
#pragma omp parallel for
        for (i = 0; i < n * n; i++) {
            x[i] += alpha * r[i];
            r[i] -= alpha * q[i];
        }
    }
    for (i = 0; i < n * n; i++)
        sum += x[i] * (1 + i % 61);
    t1 = omp_get_wtime();
    printf("sum %.14e\n", sum);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
    return 0;
}
