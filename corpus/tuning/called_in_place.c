/* Loops whose output may be their input. The inner loop stays spread if it is exactly that, and is
 * serial if it is shifted, or if an iteration reads its neighbour or sums into the input.
 * expect: device
 * launches: 9
 * mapping: j on x, i on y
 * mapping: j on lanes, i on y
 */
#include <stdio.h>
#include <stdlib.h>

static void scale(int n, int m, int pitch, double *out, const double *in, double *twice)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            out[i * pitch + j] = 0.5 * in[i * pitch + j] + j % 3;
            twice[i * pitch + j] = in[i * pitch + j] * 2.0;
        }
}

static void lean(int n, int m, int pitch, double *out, const double *in)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 1; j < m; j++)
            out[i * pitch + j] = 0.5 * in[i * pitch + j - 1] + 1.0;
}

static void halve_and_sum(int n, int m, int pitch, double *out, const double *in, double *sums)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        double sum = 0.0;
        for (int j = 0; j < m; j++) {
            out[i * pitch + j] = 0.5 * in[i * pitch + j];
            sum += in[i * pitch + j];
        }
        sums[i] = sum;
    }
}

static void sum_into_first(int n, int m, int pitch, double *out, const double *in)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            out[i * pitch] += 0.01 * in[i * pitch + m - 1 - j];
}

static void report(int count, const double *values)
{
    double sum = 0.0;
    for (int at = 0; at < count; at++)
        sum += values[at] * (1 + at % 7);
    printf("%.12e\n", sum);
}

int main(void)
{
    int n = 30, m = 700, pitch = m + 2, count = n * pitch;
    double *a = malloc(count * sizeof *a), *b = calloc(count, sizeof *b);
    double *c = calloc(count, sizeof *c), *sums = malloc(n * sizeof *sums);
    for (int at = 0; at < count; at++)
        a[at] = at % 13;
    double *outputs[] = {b, a, a + 1};
    for (int at = 0; at < 3; at++) {
        scale(n, m, pitch, outputs[at], a, c);
        report(count, c);
        halve_and_sum(n, m, pitch, outputs[at], a, sums);
        report(n, sums);
        lean(n, m, pitch, outputs[at], a);
        sum_into_first(n, m, pitch, outputs[at], a);
        report(count, a);
        report(count, b);
    }
    return 0;
}
