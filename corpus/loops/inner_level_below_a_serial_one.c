/* Rows overlap, which only the launch can tell. The loop over them must then be serial, and so
 * must the one inside it.
 * expect: device
 */
#include <stdio.h>

#define N 1000

static double in[N], out[N];

static void fill(double *to, int n)
{
#pragma omp parallel for
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k <= j; k++)
                to[i * 500 + j * n + k * 2] = to[i * 500 + j * n + k * 2] / 2 + j;
}

int main(void)
{
    double checksum = 0.0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

    fill(out, in[1] - 905);

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
