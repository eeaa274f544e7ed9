/* The bound calls a function that counts its calls.
 * expect: host
 * diagnostic: OG302
 */
#include <stdio.h>

#define N 1000

static double in[N], out[N];

static int calls;

static int length(void)
{
#pragma omp atomic
    calls++;
    return N;
}

int main(void)
{
    double checksum = 0.0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel for
    for (int i = 0; i < length(); i++)
        out[i] = in[i];

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
