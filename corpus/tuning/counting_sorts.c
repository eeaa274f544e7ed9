/* Prefix sums without a pragma move to the device, so a counting sort copies nothing in its steps.
 * serial: 4
 * races: none
 */
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **words)
{
    int n = 3000 + count, cells = 1100 + count, c, total = 0;
    int *cell = malloc(n * sizeof(int)), *order = malloc(n * sizeof(int));
    int *size = calloc(cells, sizeof(int)), *next = malloc(cells * sizeof(int));
    int *start = malloc((cells + 1) * sizeof(int)), *other = malloc(cells * sizeof(int));
    long *weight = calloc(cells, sizeof(long)), check = 0;
    (void)words;
    start[0] = 0;
    for (int step = 0; step < 3; step++) {
#pragma omp parallel for
        for (int i = 0; i < n; i++) {
            cell[i] = (i * i + step) % cells;
#pragma omp atomic
            size[cell[i]]++;
        }
        for (c = 0; c < cells; c++) {
            next[c] = start[c];
            start[c + 1] = start[c] + size[c];
            size[c] = 0;
        }
#pragma omp parallel for
        for (int i = 0; i < n; i++) {
            int place;
#pragma omp atomic capture
            place = next[cell[i]]++;
            order[place] = i;
        }
#pragma omp parallel for
        for (int k = 0; k < cells; k++) {
            weight[k] = other[k] = -3;
            for (int at = start[k]; at < start[k + 1]; at++)
                weight[k] += order[at], other[k]++;
        }
        for (c = 1; c <= cells - 1; c++)
            weight[c] += weight[c - 1];
#pragma omp parallel for
        for (int k = 0; k < cells; k++)
            other[k] += weight[k] % 3;
        for (c = 0; c < cells; c++) {
            int own = other[c];
            other[c] = total;
            total += own;
        }
#pragma omp parallel for
        for (int k = 0; k < cells; k++)
            weight[k] += other[k];
        /* It is empty in the first step. */
        for (c = 0; c < step * 300; c++)
            other[c + 1] = weight[c] - 7 + other[c];
#pragma omp parallel for reduction(+ : check)
        for (int k = 0; k < cells; k++)
            check += (k % 7 + 1) * (weight[k] + other[k]);
    }
    printf("%ld %d\n", check, total);
    return 0;
}
