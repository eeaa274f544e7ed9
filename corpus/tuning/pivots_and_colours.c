/* Rows that are updated in place: by a pivot, or in one colour of a chessboard.
 * races: none
 * mapping: j within a block, i on y
 * mapping: j within a block, i on y
 * mapping: j on x, i on y
 * mapping: j on x, i on y
 * mapping: j on x, i on y
 */
#include <stdio.h>
#include <stdlib.h>

static void shortest_paths(int n, int *d)
{
    for (int k = 0; k < n; k++)
#pragma omp parallel for
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                if (d[i * n + k] + d[k * n + j] < d[i * n + j])
                    d[i * n + j] = d[i * n + k] + d[k * n + j];
}

static void eliminate(int n, int k, double *a, double *b)
{
#pragma omp parallel for
    for (int i = k + 1; i < n; i++) {
        double factor = a[i * n + k] / a[k * n + k];
        for (int j = k; j < n; j++)
            a[i * n + j] -= factor * a[k * n + j];
        b[i] -= factor * b[k];
    }
}

static void eliminate_past_the_pivot(int n, int k, double *a)
{
#pragma omp parallel for
    for (int i = k + 1; i < n; i++) {
        double factor = a[i * n + k] / a[k * n + k];
        for (int j = k + 1; j < n; j++)
            a[i * n + j] -= factor * a[k * n + j];
    }
}

static void relax(int n, double *a)
{
    int red = n % 2;
#pragma omp parallel for
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            if ((i + j) % 2 == red)
                a[i * n + j] = (a[(i - 1) * n + j] + a[(i + 1) * n + j] + a[i * n + j - 1] + a[i * n + j + 1]) / 4;
    a[0] += 1;
#pragma omp parallel for
    for (int i = 1; i < n - 1; i++)
        for (int j = 1 + (i + red) % 2; j < n - 1; j += 2)
            a[i * n + j] = (a[(i - 1) * n + j] + a[(i + 1) * n + j] + a[i * n + j - 1] + a[i * n + j + 1]) / 4;
}

int main(int count, char **words)
{
    int n = 18 + count, *d = malloc(n * n * sizeof(int));
    double *a = malloc(n * n * sizeof(double)), *b = malloc(n * sizeof(double)), sum = 0;
    (void)words;
    for (int at = 0; at < n * n; at++) {
        d[at] = at % (n + 1) ? at * 37 % 101 + 1 : 0;
        a[at] = at % (n + 1) ? at % 7 : 9 * n;
        b[at % n] = at;
    }
    shortest_paths(n, d);
    for (int k = 0; k < 3; k++)
        eliminate(n, k, a, b);
    eliminate_past_the_pivot(n, 3, a);
    relax(n, a);
    for (int at = 0; at < n * n; at++)
        sum += (at % 13 + 1) * (d[at] + a[at] + b[at % n]);
    printf("%.9e\n", sum);
    free(d), free(a), free(b);
    return 0;
}
