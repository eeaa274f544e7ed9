/* The body calls a function that the program only declares.
 * expect: host
 * diagnostic: OG304
 */
#include <stdio.h>

#define N 1000

static double in[N], out[N];

unsigned gnu_dev_major(unsigned long device);

int main(void)
{
    double checksum = 0.0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out[i] = in[i] + (gnu_dev_major(i) > 0);

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
