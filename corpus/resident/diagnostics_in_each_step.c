/* Serial loops that measure a field in each step leave it on the device: an extreme through a macro,
 * a histogram, sums in a member and behind a pointer, a mean over time, and a copy by rows.
 * serial: 6
 * launches: 140
 * to-device: 700000
 * to-host: 4096
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX(a, b) ((a) > (b) ? (a) : (b))

static void add_up(const double *field, int count, double *total) {
    for (int i = 0; i < count; i++)
        *total += field[i];
}

int main(int argc, char **argv) {
    int n = 127 + argc, bins[16] = {0};
    double *u = calloc(n * n, sizeof *u), *v = calloc(n * n, sizeof *v);
    double *mean = calloc(n * n, sizeof *mean), total = 0;
    struct { double energy, change; } state = {0, 0};
    for (int i = 0; i < n * n; i++)
        u[i] = i % 13;
    for (int step = 0; step < 20; step++) {
#pragma omp parallel for
        for (int j = 1; j < n - 1; j++)
            for (int i = 1; i < n - 1; i++)
                v[j * n + i] = fmod(u[j * n + i - 1] + u[j * n + i + n] + 1, 16);
        double change = 0;
        for (int j = 0; j < n; j++)
            for (int i = 0; i < n; i++)
                change = MAX(change, fabs(v[j * n + i] - u[j * n + i]));
        state.change += change;
        for (int i = 0; i < n * n; i++)
            bins[(int)v[i]]++;
        for (int i = 0; i < n * n; i++)
            state.energy += v[i] * v[i];
        add_up(v, n * n, &total);
        for (int i = 0; i < n * n; i++)
            mean[i] += v[i];
        for (int j = 0; j < n; j++)
            memcpy(u + j * n, v + j * n, n * sizeof(double));
    }
    printf("%g %.1f %.1f %g %d\n", state.change, state.energy, total, mean[5 * n + 5], bins[3]);
    return 0;
}
