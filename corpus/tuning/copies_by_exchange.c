/* A loop that only copies an array exchanges two buffers, and the next step overwrites the source
 * before anything misses it. The other loops look alike, but must run their kernels.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 640, N = SIDE * SIDE };

static long *numbers(long seed)
{
    long *all = malloc(N * sizeof *all);
    for (int i = 0; i < N; i++) all[i] = (i * seed) % 1009;
    return all;
}

static void show(const long *values)
{
    unsigned long hash = 0;
    for (int i = 0; i < N; i++) hash = hash * 31 + values[i];
    printf("%lu\n", hash);
}

static void copy(int n, long *to, const long *from)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) to[i] = from[i];
}

static void copy_rows(int rows, int width, int to_pitch, long to[][to_pitch], int pitch, long from[][pitch])
{
#pragma omp parallel for
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < width; j++) to[i][j] = from[i][j];
}

int main(void)
{
    long *old = numbers(3), *now = numbers(5), *next = numbers(7);
    for (int step = 0; step < 12; step++) {
#pragma omp parallel for
        for (int i = 0; i < N; i++) next[i] = (now[(i + 1) % N] + 3 * old[i]) % 1009;
#pragma omp parallel for
        for (int i = 0; i < N; i++) {
            old[i] = now[i];
            now[i] = next[i];
        }
        if (step % 5 == 4) printf("%ld %ld\n", next[step], now[step]++);
    }
    copy(N, next, old);
    copy(N - 1, old + 1, now);
    memcpy(now, old, N * sizeof *now);
#pragma omp parallel for
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++) old[i * SIDE + j] = next[j * SIDE + i];
#pragma omp parallel for
    for (int i = 0; i < N; i++) next[i] = (char)now[i];
    show(now);
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        if (i % 3) now[i] = old[i];
    show(next);
    copy_rows(SIDE, SIDE, SIDE, (void *)next, SIDE, (void *)old);
    copy_rows(SIDE, SIDE, SIDE, (void *)old, SIDE - 1, (void *)now);
    show(next);
    copy(N, next, now);
    free(next);
    show(now);
    show(old);
    return 0;
}
