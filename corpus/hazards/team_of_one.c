/* The number of threads is kept in a context on the heap, and one thread takes an unguarded scatter.
 * expect: device
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 2000000, BINS = 8 };
struct run { int threads; };

static void scatter(const struct run *run, const int *bin, long *counts)
{
    if (run->threads > 1) {
#pragma omp parallel for
        for (int i = 0; i < N; i++) {
#pragma omp atomic
            counts[bin[i]] += 1;
        }
    } else {
#pragma omp parallel for
        for (int i = 0; i < N; i++)
            counts[bin[i]] += 1;
    }
}

int main(void)
{
    struct run *run = malloc(sizeof *run);
    int *bin = malloc(N * sizeof *bin);
    long *counts = calloc(BINS, sizeof *counts);
    run->threads = omp_get_max_threads();
    for (int i = 0; i < N; i++)
        bin[i] = (i * 7 + i / 3) % BINS;
    scatter(run, bin, counts);
    for (int b = 0; b < BINS; b++)
        printf("bin %d: %ld\n", b, counts[b]);
    return 0;
}
