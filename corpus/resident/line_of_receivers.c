/* Loops that add a row of samples to a record in each step stay on the device with it.
 * serial: 2
 * launches: 120
 * to-device: 32768
 * to-host: 16
 */
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 40, PROBES = 8 };

int main(int argc, char **argv) {
    int n = 63 + argc;
    double *u = calloc(n * n, sizeof *u), *line = malloc(STEPS * n * sizeof *line), probes[STEPS][PROBES];
    (void)argv;
    for (int t = 0; t < STEPS; t++) {
#pragma omp parallel for
        for (int at = 0; at < n * n; at++)
            u[at] = 0.5 * u[at] + (at + t) % 11;
        for (int i = 0; i < n; i++)
            line[t * n + i] = u[3 * n + i];
        for (int k = 0; k < PROBES; k++)
            probes[t][k] = u[5 * n + (k + 1) * n / 10];
    }
    printf("%.6f %.6f\n", line[17 * n + 5], probes[STEPS - 1][3]);
    return 0;
}
