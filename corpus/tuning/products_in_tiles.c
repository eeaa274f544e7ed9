/* Matrix products large enough for each thread to take a block, with sizes that leave partial
 * blocks at both edges. The sum is in memory, in a scalar, and on the outer loop's axis.
 * expect: device
 * launches: 3
 */
#include <stdio.h>
#include <stdlib.h>

static void in_memory(int n, int m, int d, double a[n][d], double b[d][m], double c[n][m])
{
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            c[i][j] *= 0.5;
            for (int k = 0; k < d; k++)
                c[i][j] += a[i][k] * b[k][j];
        }
}

static void in_scalar(int n, int m, int d, const double *a, const double *b, double *c)
{
    int i, j, k;
#pragma omp parallel for private(j, k)
    for (i = 1; i <= n - 1; i++)
        for (j = 2; j < m; j++) {
            double s = i - j, t;
            for (k = 0; k < d; k++) {
                t = a[i * d + k] - b[k * m + j];
                s += t * t;
            }
            c[i * m + j] += s + j;
        }
}

static void columns_first(int n, int m, int d, const double *a, const double *b, double *c)
{
#pragma omp parallel for collapse(2)
    for (int j = 0; j < m; j++)
        for (int i = 0; i < n; i++)
            for (int k = 0; k < d; k++)
                c[i * m + j] -= a[i * d + k] * b[k * m + j];
}

int main(void)
{
    int n = 709, m = 613, d = 5;
    double *a = malloc(sizeof(double) * n * d), *b = malloc(sizeof(double) * d * m);
    double *c = malloc(sizeof(double) * n * m), sum = 0.0;

    for (int i = 0; i < n * d; i++) a[i] = i % 13;
    for (int i = 0; i < d * m; i++) b[i] = i % 7 - 2;
    for (int i = 0; i < n * m; i++) c[i] = i % 11;
    in_memory(n, m, d, (void *)a, (void *)b, (void *)c);
    in_scalar(n, m, d, a, b, c);
    columns_first(n, m, d - 1, a, b, c);
    in_memory(n, m, 0, (void *)a, (void *)b, (void *)c);
    for (int i = 0; i < n * m; i++)
        sum += c[i] * (i % 251 + 1);
    printf("checksum %.14e\n", sum);
    return 0;
}
