/* Finds all shortest paths of a small network by Floyd and Warshall's method, again after each of
 * many changes to its tolls. Every pivot is a short loop of its own.
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void relax(int n, int k, const int *from, int *to)
{
    int i, j;
#pragma omp parallel for private(j)
    for (i = 0; i < n; i++)
        for (j = 0; j < n; j++) {
            int via = from[i * n + k] + from[k * n + j];
            to[i * n + j] = via < from[i * n + j] ? via : from[i * n + j];
        }
}

int main(int argc, char **argv)
{
    int small = argc > 1 && strcmp(argv[1], "small") == 0;
    int n = small ? 50 : 600, rounds = small ? 2 : 80, i, k, round;
    int *a = malloc(n * n * sizeof(int)), *b = malloc(n * n * sizeof(int)), *swap;
    long total = 0;
    double t0, t1;

    for (i = 0; i < n * n; i++)
        a[i] = b[i] = i / n == i % n ? 0 : 1 + (i * 2654435761u >> 12) % 5000;

    t0 = omp_get_wtime();
    for (round = 0; round < rounds; round++) {
#pragma omp parallel for
        for (i = 0; i < n * n; i++)
            a[i] += a[i] > 0 ? (i + 31 * round) % 97 : 0;
        for (k = 0; k < n; k++) {
            relax(n, k, a, b);
            swap = a;
            a = b;
            b = swap;
        }
    }
    for (i = 0; i < n * n; i++)
        total += (long)a[i] * (1 + i % 61);
    t1 = omp_get_wtime();
    printf("total %ld\n", total);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
    return 0;
}
