/* Moves damped, anharmonic oscillators. Each step is written as four passes: the force, a kick,
 * a drift, and the energy, which sets the damping of the next step.
 * tolerance: 1e-9
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    int small = argc > 1 && strcmp(argv[1], "small") == 0;
    int n = small ? 20011 : 12000000, steps = small ? 20 : 1000, i;
    double *x = malloc(sizeof(double) * n), *v = calloc(n, sizeof(double));
    double *force = malloc(sizeof(double) * n);
    double dt = 0.01, damping = 0.0, energy = 0.0, sum = 0.0;
    for (i = 0; i < n; i++)
        x[i] = (i % 101 - 50) / 40.0;

    double t0 = omp_get_wtime();
    for (int step = 0; step < steps; step++) {
#pragma omp parallel for
        for (i = 0; i < n; i++)
            force[i] = -x[i] - 0.1 * x[i] * x[i] * x[i] - damping * v[i];
#pragma omp parallel for
        for (i = 0; i < n; i++)
            v[i] += dt * force[i];
#pragma omp parallel for
        for (i = 0; i < n; i++)
            x[i] += dt * v[i];
        energy = 0.0;
#pragma omp parallel for reduction(+ : energy)
        for (i = 0; i < n; i++)
            energy += 0.5 * (v[i] * v[i] + x[i] * x[i]);
        damping = 0.2 * energy / n;
    }
    for (i = 0; i < n; i += 7)
        sum += x[i] * x[i] * (1 + (i & 63));
    double t1 = omp_get_wtime();

    printf("energy %.12e\nsum %.12e\n", energy, sum);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
    free(x);
    free(v);
    free(force);
    return 0;
}
