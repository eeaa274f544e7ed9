/* Small systems with private arrays, whose loops are unrolled, and columns whose guarded reads never leave
 * them. A short loop over a record is spread where it stands in a ragged one.
 * races: none
 * mapping: i on x, y through shared memory
 * mapping: j on x, i on y, 8 lines at a time through shared memory
 * mapping: i on x, 8 lines at a time through shared memory
 * mapping: k on x, i on y
 */
#include <stdio.h>
#include <stdlib.h>

enum { SIZE = 14, LEVELS = 26, WIDTH = 6 };

static void slope(const double *y, double *f)
{
    for (int k = 0; k < SIZE; k++)
        f[k] = (y[(k + 1) % SIZE] - y[(k + SIZE - 2) % SIZE]) / 8 - y[k];
}

int main(int count, char **words)
{
    int n = 8 + count, size = n * n * LEVELS, *length = malloc(size * sizeof(int));
    double *y = malloc(size * sizeof(double)), *z = calloc(size, sizeof(double)), total = 0;
    (void)words;
    for (int at = 0; at < size; at++)
        y[at] = at * 37 % 101, length[at] = at % 5;
#pragma omp parallel for
    for (int i = 0; i < n * n; i++) {
        double f[SIZE], half[SIZE];
        for (int k = 0; k < SIZE; k++)
            half[k] = y[i * SIZE + k];
        slope(half, f);
        for (int k = 0; k < SIZE; k++)
            y[i * SIZE + k] += f[SIZE - 1 - k] / 4;
    }
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < LEVELS; k++) {
                int at = (i * n + j) * LEVELS + k;
                y[at] += (k > 0 ? y[at - 1] : 1) / 4 - (k == LEVELS - 1 ? 2 : y[at + 1]) / 8;
            }
    /* Here a column does read the next. */
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n - 1; j++)
            for (int k = 0; k < LEVELS; k++)
                y[(i * n + j) * LEVELS + k] += (k > 0 ? y[(i * n + j) * LEVELS + k + 1] : 1) / 4;
#pragma omp parallel for
    for (int i = 0; i < n * n; i++)
        for (int j = 0; j < length[i]; j++)
            for (int k = 0; k < WIDTH; k++)
                z[i * WIDTH + k] += y[(i * j % n) * WIDTH + k];
    for (int at = 0; at < size; at++)
        total += (at % 13 + 1) * (y[at] + z[at]);
    printf("%.9e\n", total);
    return 0;
}
