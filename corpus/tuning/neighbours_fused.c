/* Loops that follow one another run as one kernel, with the sums that they feed. The second step's
 * stencil reads what the loop before it writes nearby, and its last loop reads a sum, so those stay apart.
 * Small loops, and arrays that overlap, take the loops' own kernels.
 * launches: 19
 * to-host: 1000
 */
#include <stdio.h>
#include <stdlib.h>

enum { N = 530000, SIDE = 730 };

static double kick_and_drift(int n, double *x, double *v, const double *force, double *fastest)
{
    static double push[N];
    double most;
#pragma omp parallel for
    for (int i = 0; i < n; i++) push[i] = force[i] / 4;
#pragma omp parallel for
    for (int i = 0; i < n; i++) v[i] += push[i];
    /* The ends stay where they are. */
#pragma omp parallel for schedule(static)
    for (int at = 1; at < n - 1; at++) x[at] += v[at] / 2;
    double energy = 0;
    most = -1;
#pragma omp parallel for reduction(+ : energy) reduction(max : most)
    for (int i = 0; i < n; i++) {
        energy += v[i] * v[i];
        if (x[i] > most) most = x[i];
    }
    *fastest = most;
    return energy;
}

static void relax(int n, double *x, double *force)
{
    double mean = 0;
#pragma omp parallel for
    for (int i = 0; i < n; i++) x[i] /= 2;
#pragma omp parallel for
    for (int i = 1; i < n - 1; i++) force[i] = x[i - 1] - 2 * x[i] + x[i + 1];
#pragma omp parallel for reduction(+ : mean)
    for (int i = 0; i < n; i++) mean += force[i];
#pragma omp parallel for
    for (int i = 0; i < n; i++) force[i] -= mean / 4096;
}

static double a[SIDE][SIDE], b[SIDE][SIDE];

int main(void)
{
    double *x = calloc(N, sizeof *x), *v = calloc(N, sizeof *v), *force = calloc(N, sizeof *force);
    double fastest = 0, change = 0;
    for (int i = 0; i < N; i++) force[i] = i % 7;
    for (int step = 0; step < 2; step++) {
        double energy = kick_and_drift(N, x, v, force, &fastest);
        relax(N, x, force);
        printf("%.3f %.6f\n", energy, fastest);
    }
    printf("%.3f\n", kick_and_drift(100, x, v, force, &fastest));
    printf("%.3f\n", kick_and_drift(N - 1, x, v, x + 1, &fastest));
#pragma omp parallel
    for (int step = 0; step < 3; step++) {
#pragma omp for
        for (int j = 0; j < SIDE; j++)
            for (int i = 0; i < SIDE; i++) a[j][i] += i * j % 5 + b[j][i];
#pragma omp for reduction(+ : change)
        for (int j = 1; j < SIDE; j++)
            for (int i = 1; i < SIDE; i++) {
                change += a[j][i] - b[j][i];
                b[j][i] = a[j][i] / 2;
            }
    }
    printf("%.6f\n", change);
    return 0;
}
