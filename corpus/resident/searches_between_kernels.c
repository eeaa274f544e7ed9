/* Each step looks for the first hot cell, the largest one and a broken one, and copies no array.
 * serial: 5
 * launches: 150
 * to-device: 0
 * to-host: 0
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int n = 20000 + argc, i;
    double *u = malloc(n * sizeof *u);
    (void)argv;
    for (int step = 0; step < 30; step++) {
#pragma omp parallel for
        for (int k = 0; k < n; k++)
            u[k] = (k * 31 + step * 977) % 5003 + 0.5 * (k % 3);

        int first = -1, last = -1, peak_at = 0, any = 0;
        double value = 0, peak = 0;
        for (i = 2; i < n; i++) {
            double excess = u[i] - 4990 - step;
            if (excess > 0) {
                first = i;
                value = excess;
                break;
            }
        }
        for (int k = 0; k < n; k++)
            if (u[k] > 4990 + step)
                last = k;
        for (int k = 0; k < n; k++)
            if (u[k] < step)
                any = 1;
        for (int k = 0; k < n; k++)
            if (u[k] > peak) {
                peak = u[k];
                peak_at = k;
            }
        for (int k = 0; k < n; k++)
            if (isnan(u[k]) || u[k] < 0) {
                fprintf(stderr, "cell %d is %g\n", k, u[k]);
                exit(1);
            }
        printf("%d %g %d %d %g %d\n", first, value, last, any, peak, peak_at);
    }
    return 0;
}
