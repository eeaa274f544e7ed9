/* Counters end at the greatest long or stride by 2^55, and an unsigned one is moved by a negative
 * constant.
 * expect: device
 * launches: 3
 */
#include <limits.h>
#include <stdio.h>

#define N 1000

static double in[N], out[N];

int main(void)
{
    double checksum = 0.0;
    enum { LEFT = -1 };
    long sum = 0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel for
    for (long i = LONG_MAX - N; i < LONG_MAX; i++)
        out[LONG_MAX - 1 - i] = i % 5;
#pragma omp parallel for reduction(+ : sum)
    for (long i = -(1L << 60); i < 1L << 60; i += 1L << 55)
        sum += i / (1L << 50) + 1;
#pragma omp parallel for
    for (unsigned i = 1; i < N; i++)
        out[i] += in[i + LEFT] + sum;

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
