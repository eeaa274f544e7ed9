/* An extreme under a lock compares as it is written: it may take an equal zero, and a NaN. */
#include <math.h>
#include <stdio.h>

enum { N = 3000, BINS = 4 };
static double u[N], equal[BINS], better[BINS], chosen[BINS];

int main(void) {
#pragma omp parallel for
    for (int j = 0; j < N; j++)
        u[j] = j / BINS == 13 ? 0 : -1 - j;
    double least = -0.0;
    for (int bin = 0; bin < BINS; bin++)
        equal[bin] = better[bin] = -0.0;
    chosen[0] = NAN;
#pragma omp parallel for
    for (int j = 0; j < N; j++) {
#pragma omp critical
        if (fabs(u[j]) <= least)
            least = fabs(u[j]);
    }
#pragma omp parallel for
    for (int j = 0; j < N; j++) {
#pragma omp critical
        if (fabs(u[j]) <= equal[j % BINS])
            equal[j % BINS] = fabs(u[j]);
    }
#pragma omp parallel for
    for (int j = 0; j < N; j++) {
#pragma omp critical
        if (fabs(u[j]) < better[j % BINS])
            better[j % BINS] = fabs(u[j]);
    }
#pragma omp parallel for
    for (int j = 0; j < N; j++) {
        double value = j % BINS == 1 ? NAN : u[j];
#pragma omp critical
        chosen[j % BINS] = chosen[j % BINS] > value ? chosen[j % BINS] : value;
    }
    printf("%d %d %d\n", !!signbit(least), !!signbit(equal[1]), !!signbit(better[1]));
    printf("%g %d %g\n", chosen[0], !!isnan(chosen[1]), chosen[2]);
    return 0;
}
