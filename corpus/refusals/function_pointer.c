/* The body calls through a table of functions.
 * expect: host
 * diagnostic: OG312
 */
#include <stdio.h>

#define N 1000

static double in[N], out[N];

static double halve(double x) { return x / 2; }
static double twice(double x) { return x * 2; }
static double (*rules[])(double) = {halve, twice};

int main(void)
{
    double checksum = 0.0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out[i] = rules[i % 2](in[i]);

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
