/* Each thread copies its chunk into a buffer of its own, so the launch finds that the buffers differ.
 * expect: either
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 1000

static double in[N], out[N];

int main(void)
{
    double checksum = 0.0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel
    {
        int me = omp_get_thread_num(), team = omp_get_num_threads();
        int first = me * N / team, end = (me + 1) * N / team;
        double *copy = calloc(N, sizeof *copy);

        memcpy(copy + first, in + first, (end - first) * sizeof *copy);
        for (int i = first; i < end; i++)
            out[i] = copy[i];
        free(copy);
    }

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
