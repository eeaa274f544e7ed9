/* The body takes a lock in one block and releases it in another.
 * expect: host
 * diagnostic: OG308
 */
#include <omp.h>
#include <stdio.h>

#define N 1000

static double in[N], out[N];

int main(void)
{
    double checksum = 0.0;
    omp_lock_t lock;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

    omp_init_lock(&lock);
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        do
            omp_set_lock(&lock);
        while (0);
        out[i % 4] += in[i];
        omp_unset_lock(&lock);
    }

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
