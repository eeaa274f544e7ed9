/* Each thread sums into a row of its own and clamps it at zero, and a second loop adds the rows.
 * expect: either
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES = 4000, GROUPS = 20 };

int main(void)
{
    int threads = omp_get_max_threads();
    double *partial = calloc(threads * GROUPS, sizeof *partial);
    double *flux = malloc(GROUPS * sizeof *flux);
#pragma omp parallel for
    for (int i = 0; i < SAMPLES; i++) {
        double *mine = partial + omp_get_thread_num() * GROUPS;
        for (int g = 0; g < GROUPS; g++) {
            mine[g] += (i + g) % 4;
            if (mine[g] < 0)
                mine[g] = 0;
        }
    }
#pragma omp parallel for
    for (int g = 0; g < GROUPS; g++) {
        flux[g] = 0;
        for (int t = 0; t < threads; t++)
            flux[g] += partial[t * GROUPS + g];
    }
    printf("flux %.1f %.1f\n", flux[0], flux[GROUPS - 1]);
    return 0;
}
