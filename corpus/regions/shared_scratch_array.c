/* A work array is missing from `private`, and only some iterations use it. One chunk holds all
 * iterations, which hides the race on the CPU.
 * expect: device
 * diagnostic: OG380
 */
#include <stdio.h>

#define N 1000

static double in[N], out[N];

int main(void)
{
    double checksum = 0.0;
    double work[8];

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel for schedule(static, N)
    for (int i = 0; i < N; i++) {
        if (in[i] < 300)
            continue;
        for (int k = 0; k < 8; k++)
            work[k] = in[i] + k;
        out[i] = work[i % 8] * work[7];
    }

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
