/* Each stage spins until the one before it is done.
 * expect: host
 * diagnostic: OG311
 */
#include <stdio.h>

#define N 1000

static double in[N], out[N];

int main(void)
{
    double checksum = 0.0;
    int done = 0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel for schedule(static)
    for (int stage = 0; stage < 4; stage++) {
        for (int seen = -1; seen < stage;) {
#pragma omp atomic read seq_cst
            seen = done;
        }
        out[stage + 1] = out[stage] + in[stage];
#pragma omp atomic seq_cst
        done++;
    }

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
