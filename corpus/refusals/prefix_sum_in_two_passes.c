/* Each thread sums its own chunk, and then adds the totals of the threads before it. That offset
 * differs by thread only through the length of a loop.
 * expect: either
 * diagnostic: OG316
 */
#include <omp.h>
#include <stdio.h>

#define N 1000

static double in[N], out[N];

int main(void)
{
    double checksum = 0.0;
    static double totals[256];

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel
    {
        int me = omp_get_thread_num(), team = omp_get_num_threads();
        int first = me * N / team, end = (me + 1) * N / team;
        double running = 0.0, offset = 0.0;

        for (int i = first; i < end; i++)
            out[i] = running += in[i];
        totals[me] = running;
#pragma omp barrier
        for (int t = 0; t < me; t++)
            offset += totals[t];
        for (int i = first; i < end; i++)
            out[i] += offset;
    }

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
