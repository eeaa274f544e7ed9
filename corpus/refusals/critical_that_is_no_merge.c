/* A critical section keeps the two greatest values.
 * expect: host
 * diagnostic: OG318
 */
#include <stdio.h>

#define N 1000

static double in[N], out[N];

int main(void)
{
    double checksum = 0.0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel for
    for (int i = 0; i < N; i++) {
#pragma omp critical
        if (in[i] > out[0]) {
            out[1] = out[0];
            out[0] = in[i];
        } else if (in[i] > out[1]) {
            out[1] = in[i];
        }
    }

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
