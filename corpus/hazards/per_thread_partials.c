/* A two-pass prefix sum, where a fixed static schedule gives each of four threads a known block.
 * expect: device
 */
#include <omp.h>
#include <stdio.h>

#define BLOCK 250
#define N (4 * BLOCK)

static long in[N], out[N];

int main(void)
{
    long part[4] = {0}, start[4] = {0};
    for (int i = 0; i < N; i++)
        in[i] = i % 7;
#pragma omp parallel for num_threads(4) schedule(static, BLOCK)
    for (int i = 0; i < N; i++)
        part[omp_get_thread_num()] += in[i];
    for (int t = 1; t < 4; t++)
        start[t] = start[t - 1] + part[t - 1];
    for (int t = 0; t < 4; t++) {
        long sum = start[t];
        for (int i = t * BLOCK; i < (t + 1) * BLOCK; i++)
            out[i] = sum += in[i];
    }
    printf("%ld %ld\n", out[400], out[N - 1]);
    return 0;
}
