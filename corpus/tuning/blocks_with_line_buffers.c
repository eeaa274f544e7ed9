/* Rows that are filtered in several phases, with work arrays between them: private ones, which are
 * filled whole or at every other place, and can be recomputed; one that each thread allocates; one that
 * starts as a copy; and two that each iteration makes for itself.
 * mapping: x on x, y on y, z on z, 4 by 1 for each thread
 * mapping: x on x, y on y, z on z
 * mapping: x within a block, row on y
 * mapping: x within a block, row on y
 * mapping: x within a block, row on y
 * races: none
 * launches: 6
 */
#include <stdio.h>
#include <stdlib.h>

#define LONGEST 600

static void blur(int n, int m, const double *in, double *out)
{
    double sums[LONGEST], corners[LONGEST];
    int x, y, z;
#pragma omp parallel for private(x, y, sums, corners)
    for (z = 1; z < n - 1; z++)
        for (y = 1; y < n - 1; y++) {
            const double *line = in + (z * n + y) * m;
            for (x = 0; x < m; x++) {
                sums[x] = line[x - m] + line[x + m] + line[x - n * m];
                corners[x] = line[x + (n + 1) * m] - sums[x];
            }
            for (x = 1; x < m - 1; x++)
                out[(z * n + y) * m + x] = sums[x - 1] + 0.5 * sums[x + 1] + corners[x - 1];
        }
}

static void halve(int n, int m, const double *in, double *out)
{
    float odd[150];
#pragma omp parallel for private(odd)
    for (int z = 0; z < n; z++)
        for (int y = 0; y < n; y++) {
            for (int x = 0; x < m / 2; x++)
                odd[2 * x + 1] = in[(z * n + y) * m + 2 * x + 1];
            for (int x = 1; x < m / 2; x++)
                out[(z * n + y) * m + x] += odd[2 * x - 1] + odd[2 * x + 1];
        }
}

static void reverse_rows(int rows, int m, double *data)
{
#pragma omp parallel
    {
        double *line = malloc(sizeof(double) * m);
#pragma omp for
        for (int row = 0; row < rows; row++) {
            for (int x = 0; x < m; x++)
                line[x] = data[row * m + x];
            for (int x = 0; x < m; x++)
                data[row * m + x] = line[m - 1 - x];
        }
        free(line);
    }
}

static void pad_and_shift(int rows, int m, double *data)
{
    double padded[160];
    for (int x = 0; x < 160; x++)
        padded[x] = x;
#pragma omp parallel for firstprivate(padded)
    for (int row = 0; row < rows; row++) {
        for (int x = 0; x < m; x++)
            padded[x] = data[row * m + x];
        for (int x = 0; x < m; x++)
            data[row * m + x] = padded[x + 5];
    }
}

static void add_up_rows(int rows, int m, double *data)
{
#pragma omp parallel for
    for (int row = 0; row < rows; row++) {
        double sums[200] = {1.0, 2.0};
        double *halves = malloc(sizeof(double) * m);
        for (int x = 0; x < m; x++)
            halves[x] = 0.5 * data[row * m + x];
        for (int x = 0; x < m; x++)
            sums[x + 1] += halves[m - 1 - x];
        for (int x = 0; x < m; x++)
            data[row * m + x] = sums[x];
        free(halves);
    }
}

int main(void)
{
    int n = 9, m = 141, size = n * n * m;
    double *a = malloc(sizeof(double) * size), *b = calloc(size, sizeof(double)), sum = 0.0;

    for (int i = 0; i < size; i++)
        a[i] = i * 7 % 23 * 0.25;
    blur(n, m, a, b);
    halve(n, m, a, b);
    reverse_rows(n * n, m, b);
    pad_and_shift(n * n, m, b);
    add_up_rows(n * n, m, b);
    blur(n, 3, b, a);
    for (int i = 0; i < size; i++)
        sum += (a[i] + b[i]) * (i % 251 + 1);
    printf("checksum %.14e\n", sum);
    return 0;
}
