/* Regions that hold just one worksharing loop launch before their team starts, with the clauses of both
 * directives. In the last, the loop's bound asks for the team, so the region starts first.
 * launches: 5
 * to-host: 2000
 */
#include <omp.h>
#include <stdio.h>

enum { N = 9000, BINS = 16 };

static double x[N];

int main(void)
{
    long count[BINS] = {0};
    double sum = 1, scale = 0.5, last = 0;
    int bin;

#pragma omp parallel
#pragma omp for nowait
    for (int i = 0; i < N; i++) x[i] = i * 37 % 101;

#pragma omp parallel private(bin) reduction(+ : count[:BINS], sum) firstprivate(scale)
    {
#pragma omp for schedule(dynamic, 32)
        for (size_t i = 0; i < N; i++) {
            bin = (int)x[i] % BINS;
            count[bin]++;
            sum += scale * x[i];
        }
    }

#pragma omp parallel num_threads(3)
    {
        double near[2];
        int i;
#pragma omp for lastprivate(last)
        for (i = 0; i < N; i++) {
            near[0] = x[i];
            near[1] = i;
            last = near[i % 2] + omp_get_num_threads();
        }
    }

#pragma omp parallel num_threads(2)
#pragma omp for reduction(+ : sum)
    for (int i = 0; i < N / omp_get_num_threads(); i++) sum += x[i];

#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < N; i++) sum += x[i];

    printf("%ld %ld %.1f %.1f\n", count[0], count[BINS - 1], sum, last);
    return 0;
}
