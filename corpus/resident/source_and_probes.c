/* A source term, probes and a short recurrence between kernels run on one thread of the device, so
 * that no step waits for it.
 * serial: 5
 * launches: 1100
 * to-device: 330000
 * to-host: 9600 */
#include <stdio.h>
#include <stdlib.h>

enum { N = 200, STEPS = 200, RECEIVERS = 5 };

struct sample {
    double value;
    int step;
};

int main(int argc, char **argv)
{
    double *u = calloc(N * N, sizeof *u), *next = calloc(N * N, sizeof *u);
    double *record = calloc(STEPS * RECEIVERS, sizeof *record), total = 0;
    struct sample *centre = calloc(STEPS, sizeof *centre);
    int *where = malloc(RECEIVERS * sizeof *where), source = N * N / 2 + N / 2, count = RECEIVERS + 1 - argc;
    int t, k;
    (void)argv;
    for (k = 0; k < count; k++)
        where[k] = source + (k % 3) * (N + 1);
    for (t = 0; t < STEPS; t++) {
#pragma omp parallel for
        for (int i = 1; i < N - 1; i++)
            for (int j = 1; j < N - 1; j++)
                next[i * N + j] = 0.25 * (u[i * N + j - 1] + u[i * N + j + 1] + u[(i - 1) * N + j] + u[(i + 1) * N + j]);
        if (t < 150)
            next[source] += 1.0 / (t + 1);
        centre[t].value = next[source + 1];
        for (k = 1; k < 4; k++)
            next[source + k] += 0.125 * next[source + k - 1];
        /* Two of these meet in one element. */
        for (k = 0; k < count; k++)
            next[where[k]] *= 0.99;
        for (k = 0; k < count; k++)
            record[t * count + k] = next[where[k]];
        double *swap = u;
        u = next;
        next = swap;
    }
    for (k = 0; k < STEPS * count; k++)
        total += record[k] * (k % 7) + centre[k / count].value;
    printf("%.12e\n", total);
    return 0;
}
