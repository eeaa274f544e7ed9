/* An ordered block carries a recurrence.
 * expect: host
 * diagnostic: OG310
 */
#include <stdio.h>

#define N 1000

static double in[N], out[N];

int main(void)
{
    double checksum = 0.0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel for ordered
    for (int i = 1; i < N; i++) {
#pragma omp ordered
        out[i] = out[i - 1] / 2 + in[i];
    }

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
