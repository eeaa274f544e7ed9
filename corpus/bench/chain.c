/* Moves a chain of masses on springs, under a thermostat that rescales their velocities. One team runs
 * the whole time loop, and a `single` block works out the scale.
 * tolerance: 1e-8
 */
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    int small = argc > 1 && strcmp(argv[1], "small") == 0;
    int n = small ? 5003 : 3000000, steps = small ? 30 : 3000;
    double *x = malloc(n * sizeof *x), *v = malloc(n * sizeof *v);
    double kinetic = 0.0, scale = 1.0, mean = 0.0, sum = 0.0;

    for (int i = 0; i < n; i++) {
        x[i] = 0.0;
        v[i] = i > 0 && i < n - 1 ? (i * 2654435761u >> 20) / 2048.0 - 1.0 : 0.0;
    }

    double t0 = omp_get_wtime();
#pragma omp parallel
    for (int step = 0; step < steps; step++) {
#pragma omp for reduction(+:kinetic)
        for (int i = 1; i < n - 1; i++) {
            v[i] += 0.1 * (x[i - 1] - 2.2 * x[i] + x[i + 1]);
            kinetic += v[i] * v[i];
        }
#pragma omp single
        {
            double temperature = kinetic / n;
            scale = sqrt(1.0 + 0.01 * (0.5 / temperature - 1.0));
            mean += temperature / steps;
            kinetic = 0.0;
        }
#pragma omp for
        for (int i = 1; i < n - 1; i++) {
            v[i] *= scale;
            x[i] += 0.1 * v[i];
        }
    }
    for (int i = 0; i < n; i++)
        sum += x[i] * x[i] * (1 + i % 61);
    double t1 = omp_get_wtime();
    printf("temperature %.14e\nsum %.14e\n", mean, sum);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
    return 0;
}
