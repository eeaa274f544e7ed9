/* The usual uses of the team's size tell a loop nothing of its shares, so its pragma is believed. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 1000, MOST = 256 };

int main(void) {
    int i, size = omp_get_max_threads(), *to = malloc(N * sizeof *to);
    if (size > MOST) {
        fprintf(stderr, "too many threads: %d\n", size);
        return 1;
    }
    fprintf(stderr, size > 1 ? "%d threads\n" : "%d thread\n", size);
    double *parts = malloc(size * sizeof *parts), *a = calloc(N, sizeof *a), scale = 0;
    for (i = 0; i < size; i++)
        parts[i] = i == 0;
    for (i = 0; i < size; i++)
        scale += parts[i];
    for (i = 0; i < N; i++)
        to[i] = i * 7 % N;
#pragma omp parallel for num_threads(size + 1)
    for (i = 0; i < N; i++)
        a[to[i]] = scale * i;
    printf("%g %g\n", a[7], a[N - 1]);
    return 0;
}
