/* Rows that are empty, short, middling and long: with a sum, with two loops over each row, and with none
 * but stores. A branch may decide whether a row's loop is reached.
 * races: none
 * mapping: k on lanes, i on y, long rows on warps and blocks
 * mapping: k on lanes, i on y, long rows on warps and blocks
 * mapping: at on lanes, i on y, long rows on warps and blocks
 * mapping: k on lanes, i on y, long rows on warps and blocks
 */
#include <stdio.h>
#include <stdlib.h>

#define N 301

int main(void)
{
    int *start = malloc((N + 1) * sizeof(int)), count[N], skipped[N];
    long *wide = malloc((N + 1) * sizeof(long)), y[N], total = 0, sum = 0;

    start[0] = wide[0] = 0;
    for (int i = 0; i < N; i++) {
        count[i] = i == 7 || i == 8 || i == 300 ? 1100 + i : i % 50 == 1 ? 40 + i : i % 6;
        wide[i + 1] = start[i + 1] = start[i] + count[i];
        skipped[i] = i % 10 == 8;
    }
    long *value = malloc(start[N] * sizeof(long)), *scaled = calloc(start[N], sizeof(long));
    for (int k = 0; k < start[N]; k++)
        value[k] = k * 37 % 101;

#pragma omp parallel for reduction(+ : total)
    for (int i = 0; i < N; i++) {
        long own = i;
        if (skipped[i]) {
            y[i] = -1;
            continue;
        }
        int first = start[i], end = start[i + 1];
        for (int k = first; k < end; k++)
            own += value[k] * (k - first);
        y[i] = own;
        total += own % 1000;
    }

#pragma omp parallel for
    for (size_t i = 1; i < N; i++) {
        long most = 0, near = 0;
        for (long k = wide[i]; k <= wide[i + 1] - 1; k++)
            if (value[k] > most)
                most = value[k];
        for (long k = wide[i]; k < wide[i + 1]; k++)
            near += 2 * value[k] > most;
        y[i] += most + near;
    }

#pragma omp parallel for
    for (int i = 0; i < N; i++)
        for (int at = start[i]; at < start[i + 1]; at++)
            scaled[at] = value[at] * (i + 1);

#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        long own = 0;
        if (y[i] % 2)
            for (int k = start[i]; k < start[i + 1]; k++)
                own += scaled[k];
        count[i] = own % 1009;
    }

    for (int i = 0; i < N; i++)
        sum += (y[i] + count[i]) * (1 + i % 61);
    for (int k = 0; k < start[N]; k++)
        sum += scaled[k] * (1 + k % 7);
    printf("%ld %ld\n", total, sum);
    return 0;
}
