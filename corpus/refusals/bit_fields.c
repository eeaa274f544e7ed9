/* The body uses a bit-field that is wider than an int, in whose width gcc computes.
 * expect: host
 * diagnostic: OG320
 */
#include <stdio.h>

#define N 1000

static double in[N], out[N];

static struct cell {
    unsigned long level : 40, kind : 5;
} cells[N];

int main(void)
{
    double checksum = 0.0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        cells[i].level = i;
        out[i] = cells[i].level;
    }

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
