/* Each thread draws the number of its scratch slot with an atomic capture.
 * expect: device
 */
#include <stdio.h>
#include <stdlib.h>

#define N 1000

static double in[N], out[N];

int main(void)
{
    double checksum = 0.0;
    double *work = malloc(256 * 8 * sizeof *work);
    int next = 0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel
    {
        int slot;
#pragma omp atomic capture
        slot = next++;
#pragma omp for
        for (int i = 0; i < N; i++)
            if (in[i] > 300) {
                for (int k = 0; k < 8; k++)
                    work[slot * 8 + k] = in[i] + k;
                out[i] = work[slot * 8 + i % 8];
            }
    }

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
