/* Serial code resets only its own threadprivate copies, so a later team reads what the loops have left.
 * expect: host
 * diagnostic: OG316 OG317
 */
#include <stdio.h>

static double out[60], last, row[8];
#pragma omp threadprivate(last, row)

int main(void)
{
    double sum = 0;
#pragma omp parallel for schedule(static) num_threads(3)
    for (int i = 0; i < 60; i++) {
        last = i;
        out[i] = 2 * last;
    }
#pragma omp parallel for schedule(static) num_threads(3)
    for (int i = 0; i < 60; i++) {
        for (int j = 0; j < 8; j++)
            row[j] = i + j;
        out[i] += row[i % 8];
    }
    last = 0;
    for (int j = 0; j < 8; j++)
        row[j] = 0;
#pragma omp parallel reduction(+ : sum) num_threads(3)
    sum += last + 100 * row[2];
    printf("%g %g\n", sum, out[59]);
    return 0;
}
