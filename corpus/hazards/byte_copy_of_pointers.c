/* A parallel byte copy duplicates structs whose pointers an earlier kernel followed.
 * expect: either
 */
#include <stdio.h>
#include <stdlib.h>

#define N 1000

struct cell {
    double value;
    double *weight;
};

static void copy_bytes(void *to, const void *from, size_t size)
{
    char *a = to;
    const char *b = from;
#pragma omp parallel for
    for (size_t i = 0; i < size; i++)
        a[i] = b[i];
}

int main(void)
{
    struct cell *cells = calloc(N, sizeof *cells), *saved = calloc(N, sizeof *saved);
    double *weights = calloc(N, sizeof *weights);
    for (int i = 0; i < N; i++) {
        weights[i] = 0.5 * i;
        cells[i] = (struct cell){i, weights + i};
    }
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        cells[i].value += *cells[i].weight;
    copy_bytes(saved, cells, N * sizeof *cells);
    printf("%f %d\n", saved[3].value, saved[3].weight == weights + 3);
    return 0;
}
