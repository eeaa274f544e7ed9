/* The threads' values differ in ways that no analysis follows, so the launch must notice.
 * expect: either
 */
#include <omp.h>
#include <stdio.h>
#include <string.h>

#define N 2000
#define TEAM 4

static long rows[TEAM][8], out[N];
static int bin[N];

static int (*volatile ask)(void) = omp_get_thread_num;

static void scatter(long *row, const int *scale)
{
#pragma omp for
    for (int i = 0; i < N; i++)
        row[bin[i]] += 1;
#pragma omp for
    for (int i = 0; i < N; i++)
        out[i] += scale[i % 2];
#pragma omp for
    for (int i = 0; i < N; i++)
        out[i] += scale[1];
}

int main(void)
{
    long checksum = 0;

    for (int i = 0; i < N; i++)
        bin[i] = (i * 7 + i / 3) % 8;
#pragma omp parallel num_threads(TEAM)
    {
        int me = ask(), scale[2], hidden;
        char text[16];
        sprintf(text, "%d", me);
        sscanf(text, "%d", &scale[1]);
        scale[0] = 3;
        scatter(rows[me], scale);
        memcpy(&hidden, &scale[1], sizeof hidden);
#pragma omp for
        for (int i = 0; i < N; i++)
            out[i] += 100 * hidden;
    }
#pragma omp parallel for if (bin[1] < 0)
    for (int i = 1; i < N; i++)
        out[i] += out[i - 1 - bin[i] / 8] % 5;
    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("%ld %ld %ld %ld\n", checksum, rows[0][1], rows[1][2], rows[3][7]);
    return 0;
}
