/* Loops that are divided by hand stand in a time loop, and in a function that every thread calls.
 * expect: device
 * launches: 6
 */
#include <omp.h>
#include <stdio.h>

#define N 1000

static double in[N], out[N];

static void halve(double *to, const double *from, int first, int end)
{
    for (int i = first; i < end; i++)
        to[i] = from[i] / 2;
}

int main(void)
{
    double checksum = 0.0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel
    {
        int chunk = (N + omp_get_num_threads() - 1) / omp_get_num_threads();
        int first = omp_get_thread_num() * chunk, end = first + chunk;

        if (end > N)
            end = N;
        for (int step = 0; step < 3; step++) {
            for (int i = first; i < end; i++)
                out[i] += in[(i + 1) % N];
#pragma omp barrier
            halve(in, out, first, end);
#pragma omp barrier
        }
    }

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
