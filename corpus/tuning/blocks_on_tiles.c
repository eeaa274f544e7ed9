/* A block shares the work on a tile: a table by wavefronts, unless a point needs one above and to its
 * right; rows that clear their sums for the next, unless they leave one; and rows below the pivots.
 * races: none
 */
#include <stdio.h>
#include <stdlib.h>

#define B 14

static void tables(int tiles, int width, int *a)
{
#pragma omp parallel for
    for (int t = 0; t < tiles; t++) {
        int cost[B + 1][B + 2];
        for (int i = 0; i <= B; i++)
            for (int j = 0; j < B + 2; j++)
                cost[i][j] = a[i * width + t * (B + 2) + j];
        for (int i = 1; i <= B; i++)
            for (int j = 1; j <= B; j++) {
                int best = cost[i - 1][j] < cost[i][j - 1] ? cost[i - 1][j] : cost[i][j - 1];
                if (best % 11 == 0)
                    continue;
                cost[i][j] += (best + cost[i - 1][j - 1] + cost[i][j + 1]) % 17;
            }
        for (int i = 0; i <= B; i++)
            for (int j = 0; j < B + 2; j++)
                a[i * width + t * (B + 2) + j] = cost[i][j];
        for (int i = 1; i <= B; i++)
            for (int j = 1; j <= B; j++)
                a[i * width + t * (B + 2) + j] += (a[(i - 1) * width + t * (B + 2) + j] + a[i * width + t * (B + 2) + j - 1]) % 5;
        for (int i = 1; i <= B; i++)
            for (int j = 1; j <= B; j++)
                a[i * width + t * (B + 2) + j] += (a[(i - 1) * width + t * (B + 2) + j + 1] + a[i * width + t * (B + 2) + j - 1]) % 7;
    }
}

static void products(int tiles, int width, int *a)
{
#pragma omp parallel for
    for (int t = 0; t < tiles; t++) {
        int tile[B][B], sum[B] = {0}, left[B] = {0};
        for (int i = 0; i < B; i++)
            for (int j = 0; j < B; j++)
                tile[i][j] = a[i * width + t * B + j] % 9;
        for (int i = 0; i < B; i++) {
            for (int k = 0; k < B; k++)
                for (int j = 0; j < B; j++)
                    sum[j] += tile[i][k] * tile[k][j];
            for (int j = 0; j < B; j++) {
                a[i * width + t * B + j] += sum[j];
                sum[j] = 0;
            }
        }
        for (int i = 0; i < B; i++) {
            for (int j = 0; j < B; j++)
                left[j] += tile[j][i];
            for (int j = 0; j < B; j++)
                a[i * width + t * B + j] += left[j];
            for (int j = 0; j < B - 1; j++)
                left[j] = 0;
        }
    }
}

static void below_pivots(int tiles, int size, int *a)
{
#pragma omp parallel for
    for (int t = 0; t < tiles; t++) {
        int pivots[B][B];
        for (int i = 0; i < B; i++)
            for (int j = 0; j < B; j++)
                pivots[i][j] = a[i * size + j] % 3;
        for (int i = 0; i < B; i++)
            for (int j = 0; j < B; j++) {
                int sum = 0;
                for (int k = 0; k < j; k++)
                    sum += a[(B * (t + 1) + i) * size + k] * pivots[k][j];
                a[(B * (t + 1) + i) * size + j] = (sum + a[j * size + j]) % 1000;
            }
    }
}

int main(int argc, char **argv)
{
    int tiles = 2 + argc, size = (tiles + 1) * (B + 2), *a = malloc(size * size * sizeof *a);
    long total = 0;

    (void)argv;
    for (int k = 0; k < size * size; k++)
        a[k] = k * 37 % 101;
    tables(tiles, size, a);
    products(tiles, size, a);
    below_pivots(tiles, size, a);
    for (int k = 0; k < size * size; k++)
        total += (long)a[k] * (1 + k % 61);
    printf("%ld\n", total);
    return 0;
}
