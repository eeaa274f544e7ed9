/* Steps the electric and magnetic fields of a small square cavity, which an antenna drives and a
 * lossy patch damps. The grid is small and the steps are many.
 * tolerance: 1e-9
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    int small = argc > 1 && strcmp(argv[1], "small") == 0;
    int n = small ? 61 : 500, steps = small ? 100 : 25000, i, j, t;
    double *ez = calloc(n * n, sizeof(double)), *hx = calloc(n * n, sizeof(double));
    double *hy = calloc(n * n, sizeof(double)), *keep = malloc(n * n * sizeof(double));
    double t0, t1, energy = 0.0, moment = 0.0;

    for (i = 0; i < n; i++)
        for (j = 0; j < n; j++)
            keep[i * n + j] = i > n / 2 && j < n / 3 ? 0.999 : 1.0;

    t0 = omp_get_wtime();
    for (t = 0; t < steps; t++) {
        double drive = abs(t % 80 - 40) / 20.0 - 1.0;
#pragma omp parallel for private(j)
        for (i = 0; i < n - 1; i++)
            for (j = 0; j < n - 1; j++) {
                hx[i * n + j] -= 0.5 * (ez[i * n + j + 1] - ez[i * n + j]);
                hy[i * n + j] += 0.5 * (ez[(i + 1) * n + j] - ez[i * n + j]);
            }
#pragma omp parallel for private(j)
        for (i = 1; i < n - 1; i++)
            for (j = 1; j < n - 1; j++) {
                double curl = hy[i * n + j] - hy[(i - 1) * n + j] - hx[i * n + j] + hx[i * n + j - 1];
                double source = i == n / 4 && j == n / 2 ? drive : 0.0;
                ez[i * n + j] = keep[i * n + j] * ez[i * n + j] + 0.5 * curl + source;
            }
    }
    for (i = 0; i < n * n; i++) {
        energy += ez[i] * ez[i];
        moment += ez[i] * ez[i] * (1 + i % 61);
    }
    t1 = omp_get_wtime();
    printf("energy %.14e\nmoment %.14e\n", energy, moment);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
    return 0;
}
