/* Two sections each start a parallel loop of their own, on one array.
 * expect: host
 * diagnostic: OG402
 */
#include <stdio.h>

#define N 1000

static double in[N], out[N];

int main(void)
{
    double checksum = 0.0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel sections
    {
#pragma omp section
#pragma omp parallel for
        for (int i = 0; i < N / 2; i++)
            out[i] = in[i];
#pragma omp section
#pragma omp parallel for
        for (int i = N / 2; i < N; i++)
            out[i] = -in[i];
    }

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
