/* Follows shallow water along a channel by the Lax-Friedrichs scheme. Each time step is as long as
 * the fastest wave allows.
 * tolerance: 1e-8
 */
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define G 9.81

static double longest_step(int n, const double *h, const double *q)
{
    double fastest = 0.0;
    int i;
#pragma omp parallel for reduction(max:fastest)
    for (i = 0; i < n; i++) {
        double speed = fabs(q[i] / h[i]) + sqrt(G * h[i]);
        if (speed > fastest)
            fastest = speed;
    }
    return 0.8 / fastest;
}

static void advance(int n, double dt, const double *h, const double *q, double *h_new, double *q_new)
{
    int i;
#pragma omp parallel for
    for (i = 0; i < n; i++) {
        int l = i > 0 ? i - 1 : 0, r = i < n - 1 ? i + 1 : i;
        double push_l = q[l] * q[l] / h[l] + 0.5 * G * h[l] * h[l];
        double push_r = q[r] * q[r] / h[r] + 0.5 * G * h[r] * h[r];
        h_new[i] = 0.5 * (h[l] + h[r]) - 0.5 * dt * (q[r] - q[l]);
        q_new[i] = 0.5 * (q[l] + q[r]) - 0.5 * dt * (push_r - push_l);
    }
}

int main(int argc, char **argv)
{
    int small = argc > 1 && strcmp(argv[1], "small") == 0;
    int n = small ? 4001 : 4000000, steps = small ? 40 : 2000, i, step;
    double *h = malloc(n * sizeof(double)), *q = malloc(n * sizeof(double));
    double *h_new = malloc(n * sizeof(double)), *q_new = malloc(n * sizeof(double));
    double *swap, t0, t1, dt, elapsed = 0.0, sum = 0.0;

    for (i = 0; i < n; i++) {
        h[i] = 1.0 + i / 900 % 5 / 4.0;
        q[i] = 0.0;
    }

    t0 = omp_get_wtime();
    for (step = 0; step < steps; step++) {
        dt = longest_step(n, h, q);
        advance(n, dt, h, q, h_new, q_new);
        elapsed += dt;
        swap = h, h = h_new, h_new = swap;
        swap = q, q = q_new, q_new = swap;
    }
    for (i = 0; i < n; i++)
        sum += h[i] * h[i] * (1 + i % 61);
    t1 = omp_get_wtime();
    printf("elapsed %.14e\nsum %.14e\n", elapsed, sum);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
    return 0;
}
