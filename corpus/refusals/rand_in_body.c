/* The body draws from rand().
 * expect: host
 * diagnostic: OG306
 */
#include <stdio.h>
#include <stdlib.h>

#define N 1000

static double in[N], out[N];

int main(void)
{
    double checksum = 0.0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out[i] = in[i] + (rand() < 0);

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
