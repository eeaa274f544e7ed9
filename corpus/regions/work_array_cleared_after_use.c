/* Each thread has a zeroed work array, which every iteration adds to and clears again.
 * expect: device
 */
#include <stdio.h>
#include <stdlib.h>

#define N 1000

static double in[N], out[N];

int main(void)
{
    double checksum = 0.0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel
    {
        double *work = calloc(32, sizeof *work);
#pragma omp for
        for (int i = 0; i < N; i++) {
            for (int k = 0; k < 5; k++)
                work[(int)in[(i + k) % N] % 32] += k;
            for (int k = 0; k < 32; k++) {
                out[i] += k * work[k];
                work[k] = 0.0;
            }
        }
        free(work);
    }

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
