/* Two loops sort into each thread's row of a static table. Each reads the row before its first
 * store, in the order of the text.
 * expect: device
 * launches: 2
 */
#include <omp.h>
#include <stdio.h>

#define N 1000

static double in[N], out[N];

#define WINDOW 7

static double rows[64][WINDOW];

static double median(double *sorted, const double *window)
{
    for (int j = 0; j < WINDOW; j++) {
        int k;

        for (k = j; k > 0 && sorted[k - 1] > window[j]; k--)
            sorted[k] = sorted[k - 1];
        sorted[k] = window[j];
    }
    return sorted[WINDOW / 2];
}

int main(void)
{
    double checksum = 0.0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel
    {
        double *mine = rows[omp_get_thread_num()];
#pragma omp for
        for (int i = 0; i < N - WINDOW; i++)
            out[i] = median(mine, in + i);
#pragma omp for
        for (int i = 0; i < N - WINDOW; i++)
            in[i] = median(mine, out + i);
    }
    out[0] = in[N / 2];

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
