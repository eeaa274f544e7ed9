/* Matrix products with directives on inner loops, or on the middle one alone.
 * mapping: j on x, i on y, 8 by 8 for each thread
 * mapping: j on x, i on y, 8 by 8 for each thread
 * mapping: j on x, i on y, 8 by 8 for each thread
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void by_rows(int n, int depth, const double *a, const double *b, double *c)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        memset(c + i * n, 0, n * sizeof(double));
        for (int k = 0; k < depth; k++) {
            double factor = a[i * depth + k];
            if (factor == 0)
                continue;
#pragma omp simd
            for (int j = 0; j < n; j++)
                c[i * n + j] += factor * b[k * n + j];
        }
    }
}

static void by_walking(int n, int depth, const double *a, const double *b, double *c)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            const double *row = a + i * depth, *column = b + j;
            double sum = 0;
            for (int k = 0; k < depth; k++, column += n)
                sum += *row++ * *column;
            c[i * n + j] += sum;
        }
}

static void by_updates(int n, int depth, const double *a, const double *b, double *c)
{
    for (int k = 0; k < depth; k++)
#pragma omp parallel for
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                c[i * n + j] += a[i * depth + k] * b[k * n + j];
}

int main(int count, char **words)
{
    int n = 402 + count, depth = 18 + count;
    double *a = malloc(n * depth * sizeof(double)), *b = malloc(n * depth * sizeof(double));
    double *c = malloc(n * n * sizeof(double)), total = 0;
    (void)words;
    for (int at = 0; at < n * depth; at++)
        a[at] = at % 5, b[at] = at % 7 - 2;
    by_rows(n, depth, a, b, c);
    by_walking(n, depth, b, a, c);
    by_updates(n, depth, a, a, c);
    for (int at = 0; at < n * n; at++)
        total += c[at] * (at % 13);
    printf("%.1f\n", total);
    free(a), free(b), free(c);
    return 0;
}
