/* Atomic counts into bins of unknown number, on both sides of a pointer into their middle, so that
 * some fall into a group's cache and some do not.
 * expect: device
 * launches: 1
 */
#include <stdio.h>
#include <stdlib.h>

#define N 90000
#define REACH 3000

static void tally(const int *key, long *bins, double *least)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
#pragma omp atomic
        bins[key[i]] -= i % 5;
#pragma omp critical
        if (i * 0.5 < least[key[i] & 7])
            least[key[i] & 7] = i * 0.5;
    }
}

int main(void)
{
    static int key[N];
    long *bins = calloc(2 * REACH, sizeof *bins), sum = 0;
    double least[8] = {1e9, 1e9, -1.0, 1e9, 1e9, 1e9, 1e9, 1e9};

    for (int i = 0; i < N; i++)
        key[i] = i * 7919 % (2 * REACH) - REACH;
    tally(key, bins + REACH, least);
    for (int i = 0; i < 2 * REACH; i++)
        sum += bins[i] * (i + 1);
    printf("checksum %ld\nleast %g %g %g\n", sum, least[0], least[2], least[7]);
    return 0;
}
