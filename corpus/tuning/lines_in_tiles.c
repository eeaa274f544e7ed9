/* Lines that one thread sweeps: along and across memory, forwards and back, with work arrays, in a
 * callee, and with reads that lie before a line's start unless a test skips them.
 * races: none
 * mapping: i on x, 8 lines at a time through shared memory
 * mapping: i on x, 8 lines at a time through shared memory
 * mapping: j on x, 8 lines at a time through shared memory
 * mapping: i on x, m on y, 8 lines at a time through shared memory
 * mapping: i on x, 8 lines at a time through shared memory
 */
#include <stdio.h>
#include <stdlib.h>

#define LONGEST 600

static void solve(int lines, int n, const double *lower, const double *middle, double *x)
{
    int i, j;
#pragma omp parallel for private(j)
    for (i = 0; i < lines; i++) {
        double factor[LONGEST], *own = x + i * n;
        factor[0] = 0.25;
        own[0] /= middle[i * n];
        for (j = 1; j < n; j++) {
            int at = i * n + j;
            double scale = 1 / (middle[at] - lower[at] * factor[j - 1]);
            factor[j] = lower[at - 1] * scale;
            own[j] = (own[j] - lower[at] * own[j - 1]) * scale;
        }
        for (j = n - 2; j >= 0; j--)
            own[j] -= factor[j] * own[j + 1];
    }
}

static void sum_up(int rows, int n, const int *value, long **sum)
{
#pragma omp parallel for
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < n; j++)
            sum[i][j] = value[i * n + j] + (j > 1 ? sum[i][j - 2] : i) + (j < n - 1 ? sum[i][j + 1] : 0);
}

static void down_columns(int rows, int n, int pitch, int *value)
{
#pragma omp parallel for
    for (int j = 0; j < n; j++)
        for (size_t i = rows - 1; i > 0; i--)
            value[(i - 1) * pitch + j] += value[i * pitch + j] % 5;
}

static void smooth(float *line, int n, int stride)
{
    float state = line[0];
    for (int i = 0; i < n; i++)
        line[i * stride] = state = 0.75f * line[i * stride] + 0.25f * state;
}

int main(int count, char **words)
{
    int rows = 25 + count, n = 69 + count, size = rows * n, *value = malloc(size * sizeof(int));
    double *lower = malloc(size * sizeof(double)), *middle = malloc(size * sizeof(double));
    double *x = malloc(size * sizeof(double)), total = 0;
    float *pixel = malloc(size * sizeof(float));
    long **sum = malloc(rows * sizeof(long *));
    (void)words;
    for (int i = 0; i < rows; i++)
        sum[i] = calloc(n, sizeof(long));
    for (int at = 0; at < size; at++) {
        lower[at] = at % 7 * 0.125;
        middle[at] = 4 + at % 3;
        pixel[at] = x[at] = value[at] = at * 37 % 101;
    }
    solve(rows, n, lower, middle, x);
    solve(2, 5, lower, middle, x);
    sum_up(rows, n, value, sum);
    sum_up(rows, n, value, sum);
    down_columns(rows, n, n, value);
    down_columns(rows, n, 0, value);
#pragma omp parallel for collapse(2)
    for (int m = 0; m < 2; m++)
        for (int i = 0; i < rows / 2; i++)
            smooth(pixel + (m * (rows / 2) + i) * n, n, 1);
#pragma omp parallel for reduction(+ : total)
    for (int i = 0; i < rows; i++)
        for (int round = 0; round < 20; round += 1) {
            double *row = x + i * n;
            for (int j = 1; j < n - 1; j++) {
                row[j] = (row[j - 1] + row[j + 1]) / 2;
                if (j % 3 == 0)
                    continue;
                total += row[j];
            }
        }
    for (int at = 0; at < size; at++)
        total += (at % 13 + 1) * (x[at] + value[at] + pixel[at] + sum[at / n][at % n]);
    printf("%.9e\n", total);
    return 0;
}
