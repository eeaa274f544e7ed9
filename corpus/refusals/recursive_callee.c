/* The body calls a recursive function.
 * expect: host
 * diagnostic: OG313
 */
#include <stdio.h>

#define N 1000

static double in[N], out[N];

static int digits(int n) { return n < 10 ? 1 : 1 + digits(n / 10); }

int main(void)
{
    double checksum = 0.0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out[i] = digits(in[i]);

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
