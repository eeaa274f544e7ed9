/* A callee keeps its scratch in a threadprivate static local.
 * expect: device
 */
#include <stdio.h>

#define N 1000

static double in[N], out[N];

static double blend(double x)
{
    static double work[4];
#pragma omp threadprivate(work)

    for (int k = 0; k < 4; k++)
        work[k] = x + k;
    return work[1] * work[3];
}

int main(void)
{
    double checksum = 0.0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out[i] = blend(in[i]);

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
