/* Each thread keeps its row in a context that a function fills.
 * expect: device
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 2000000, BINS = 8 };

struct worker { long *row; };
static void join(struct worker *w, long *all) { w->row = all + omp_get_thread_num() * BINS; }

int main(void)
{
    int threads = omp_get_max_threads();
    int *bin = (int *)malloc(N * sizeof(int));
    long *counts = (long *)aligned_alloc(64, threads * BINS * sizeof(long));
    for (int i = 0; i < threads * BINS; i++)
        counts[i] = 0;
    for (int i = 0; i < N; i++)
        bin[i] = (i * 7 + i / 3) % BINS;
#pragma omp parallel
    {
        struct worker self;
        join(&self, counts);
        long *mine = self.row;
#pragma omp for
        for (int i = 0; i < N; i++)
            mine[bin[i]] += 1;
    }
    for (int b = 0; b < BINS; b++) {
        long total = 0;
        for (int t = 0; t < threads; t++)
            total += counts[t * BINS + b];
        printf("bin %d: %ld\n", b, total);
    }
    return 0;
}
