/* The body calls a function of the program that takes any number of arguments.
 * expect: host
 * diagnostic: OG320
 */
#include <stdio.h>

#define N 1000

static double in[N], out[N];

static double first(double x, ...) { return x; }

int main(void)
{
    double checksum = 0.0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out[i] = first(in[i], 1, 2);

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
