/* Passes a long signal through a filter of 32 taps, many times.
 * tolerance: 1e-5
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TAPS 32

static void filter(int n, const float *tap, const float *in, float *out)
{
    int i, k;

#pragma omp parallel for private(k)
    for (i = 0; i < n; i++) {
        float sum = 0.0f;
        for (k = 0; k < TAPS; k++)
            sum += tap[k] * in[i + k];
        out[i] = sum;
    }
}

int main(int argc, char **argv)
{
    int small = argc > 1 && strcmp(argv[1], "small") == 0;
    int n = small ? 20011 : 16000000, steps = small ? 4 : 1200, i, step;
    float *a = calloc(n + TAPS, sizeof(float)), *b = calloc(n + TAPS, sizeof(float)), tap[TAPS];
    double t0, t1, sum = 0.0;

    for (i = 0; i < TAPS; i++)
        tap[i] = (1 + i % 4 * 2) / 128.0f;
    for (i = 0; i < n; i++)
        a[i] = b[i] = i / 1009 % 13;

    t0 = omp_get_wtime();
    for (step = 0; step < steps; step += 2) {
        filter(n, tap, a, b);
        filter(n, tap, b, a);
    }
    for (i = 0; i < n; i += 7)
        sum += a[i] * (1 + i % 61);
    t1 = omp_get_wtime();

    printf("sum %.9e\n", sum);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
    return 0;
}
