/* Inner counters that are declared in the outer loop's body, and hide variables of the same names.
 * expect: device
 * mapping: j on x, i on y, 4 by 1 for each thread
 * mapping: j on x, i on y, 8 by 8 for each thread
 */
#include <stdio.h>
#include <stdlib.h>

static void smooth(int n, int j, const double *u, double *v)
{
    const int pitch = j;
#pragma omp parallel for
    for (int i = 1; i < n - 1; i++) {
        int j, row = i * pitch;
        for (j = 0; j < n; j++)
            v[row + j] = u[row + j - pitch] + 2 * u[row + j] + u[row + j + pitch];
    }
}

static void multiply(int n, int j, const double *a, double *c)
{
    const int depth = j;
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        int j, k;
        double sum;
        for (j = 0; j < n; j++) {
            sum = 0;
            for (k = 0; k < depth; k++)
                sum += a[i * n + k] * a[k * n + j];
            c[i * n + j] = sum;
        }
    }
}

int main(int count, char **arguments)
{
    int n = 1030 + count, m = 410 + count;
    double *u = malloc(sizeof *u * n * n), *v = calloc(n * n, sizeof *v), sum = 0;
    for (int at = 0; at < n * n; at++)
        u[at] = at % 13;
    smooth(n, n, u, v);
    multiply(m, 20 + count, v + n, u);
    for (int at = 0; at < n * n; at++)
        sum += (u[at] + v[at]) * (at % 7);
    printf("%.1f\n", sum);
    return arguments == NULL;
}
