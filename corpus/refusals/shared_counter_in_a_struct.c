/* Some iterations update one member without a lock. One chunk holds all iterations, which hides
 * the race on the CPU.
 * expect: host
 * diagnostic: OG315
 */
#include <stdio.h>

#define N 1000

static double in[N], out[N];

int main(void)
{
    double checksum = 0.0;
    struct { long hits; } tally = {0};

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel for schedule(static, N)
    for (int i = 0; i < N; i++)
        if (in[i] > 500)
            tally.hits++;
    out[0] = tally.hits;

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
