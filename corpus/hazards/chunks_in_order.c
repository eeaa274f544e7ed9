/* A chunk runs in order on one thread, so these loops have no race though their iterations meet.
 * expect: device
 * launches: 4
 * races: none
 * mapping: i on x, in whole chunks
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define BLOCK 64
#define N (40 * BLOCK + 5)

static long v[N], running[N], last[N / BLOCK + 1];
static uint64_t bits[N / 64 + 1];

int main(int argc, char **argv)
{
    int block = BLOCK * argc;
    long sum, checksum = 0;

    for (int i = 0; i < N; i++)
        v[i] = i * 7 % 10;
#pragma omp parallel for schedule(dynamic, 2 * BLOCK)
    for (int i = 0; i < N; i++)
        if (v[i] > 3)
            bits[i / 64] |= (uint64_t)1 << i % 64;
#pragma omp parallel for schedule(dynamic, block) private(sum)
    for (int i = 0; i < N; i++) {
        if (i % block == 0)
            sum = 0;
        sum += v[i];
        running[i] = sum;
    }
#pragma omp parallel for schedule(static, BLOCK)
    for (int i = 0; i < N; i++)
        if (i % BLOCK)
            v[i] += v[i - 1];
#pragma omp parallel for schedule(static, BLOCK)
    for (int i = 0; i < N; i++)
        last[i / BLOCK] = v[i];

    for (int i = 0; i < N; i++)
        checksum += (i % 13) * (v[i] + 3 * running[i] + last[i / BLOCK] + bits[i / 64] % 1009);
    printf("%ld\n", checksum);
    return 0;
}
