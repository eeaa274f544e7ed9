/* Arrays that a loop sets in full need no upload, also if a condition that is the same in all
 * iterations chooses them, or if a check may end the program. The one not chosen keeps its values.
 * to-device: 0
 * to-host: 1000000
 */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

static void fill(double *fine, double *coarse, int n, int level)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        if (level > 1) {
            fine[2 * i] = i * level;
            fine[2 * i + 1] = -i;
        } else {
            coarse[i] = i % 9 + level;
        }
    }
}

static void roots(double *out, int n)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        assert(i * 3 >= 0);
        out[i] = i * 3;
    }
}

static double sum(const double *values, int n)
{
    double total = 0;
    for (int i = 0; i < n; i++)
        total += values[i] * (i % 7);
    return total;
}

int main(void)
{
    int n = 25000;
    for (int level = 1; level <= 2; level++) {
        double *fine = calloc(2 * n, sizeof *fine), *coarse = calloc(n, sizeof *coarse);
        double *out = malloc(n * sizeof *out);
        fine[5] = coarse[6] = 1e6;
        fill(fine, coarse, n, level);
        roots(out, n);
        printf("%.1f %.1f %.1f\n", sum(fine, 2 * n), sum(coarse, n), sum(out, n));
        free(fine);
        free(coarse);
        free(out);
    }
    return 0;
}
