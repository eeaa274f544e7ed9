/* A conditional lastprivate, and a flag of each thread, are set by a few iterations only.
 * expect: device
 */
#include <stdio.h>

#define N 1000

static double in[N], out[N];

int main(void)
{
    double checksum = 0.0;
    int last = -1, any = 0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel
    {
        int seen = 0;
#pragma omp for lastprivate(conditional : last)
        for (int i = 0; i < N; i++)
            if (in[i] > 990) {
                last = i;
                seen = 1;
            }
#pragma omp atomic
        any |= seen;
    }
    printf("last %d any %d\n", last, any);

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
