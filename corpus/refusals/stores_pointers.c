/* The loop fills a table of pointers that the host then follows.
 * expect: host
 * diagnostic: OG319
 */
#include <stdio.h>

#define N 1000

static double in[N], out[N];

int main(void)
{
    double checksum = 0.0;
    static double *picks[N];

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel for
    for (int i = 0; i < N; i++)
        picks[i] = &in[N - 1 - i];
    out[0] = *picks[5];

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
