/* A callee counts its calls in a static local, which no launcher can name.
 * expect: host
 * diagnostic: OG323
 */
#include <stdio.h>

#define N 1000

static double in[N], out[N];

static double counted(double x)
{
    static long calls;
#pragma omp atomic
    calls++;
    return x;
}

int main(void)
{
    double checksum = 0.0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out[i] = counted(in[i]);

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
