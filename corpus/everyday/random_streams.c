/* With --random-streams, generators that threads share or own give way to a stream for each iteration.
 * Only what any sound numbers give is printed.
 * expect: device
 * launches: 5
 * options: --random-streams
 */
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#define N 200000
static double first[2][400];

static double uniform(unsigned *seed) { return rand_r(seed) / (RAND_MAX + 1.0); }

int main(void)
{
    long hits = 0, repeats = 0;
    double mean = 0, lagged = 0;
#pragma omp parallel
    {
        unsigned seed = 4242 + omp_get_thread_num();
#pragma omp for reduction(+ : hits)
        for (int i = 0; i < N; i++) {
            double x = uniform(&seed), y = uniform(&seed);
            hits += x * x + y * y < 1;
        }
    }
#pragma omp parallel for reduction(+ : mean) schedule(dynamic)
    for (int i = 0; i < N; i++)
        mean += rand() % 100;
    for (int round = 0; round < 3; round++) {
#pragma omp parallel for collapse(2)
        for (int r = 0; r < 20; r++)
            for (int c = 0; c < 20; c++)
                first[round % 2][20 * r + c] = rand() / (RAND_MAX + 1.0) - 0.5;
    }
    for (int a = 0; a < 800; a++) {
        lagged += first[0][a % 400] * first[1][a % 400];
        for (int b = 0; b < a; b++)
            repeats += first[a / 400][a % 400] == first[b / 400][b % 400];
    }
    printf("%d %d ", fabs(4.0 * hits / N - M_PI) < 0.02, fabs(mean / N - 49.5) < 0.4);
    printf("%d %d\n", repeats < 2, fabs(lagged) < 20);
    return 0;
}
