/* Each thread carries something from one of its iterations to the next, or knows where its block ends.
 * expect: host
 * diagnostic: OG315 OG316 OG317 OG324
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#define N 1000
#define TEAM 4

static long in[N], out[N], rows[TEAM][4];
static int link[N];
static long seen;
#pragma omp threadprivate(seen)

static void report(const char *name)
{
    long checksum = 0;
    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("%s %ld\n", name, checksum);
}

static void digits(int value, int *to)
{
    do
        *to++ = value % 10;
    while (value /= 10);
    *to = -1;
}

int main(void)
{
    int hits = 0, buffer[12], window[3] = {1, 2, 3};

    for (int i = 0; i < N; i++) {
        in[i] = i * 7919 % 101 - 40;
        link[i] = i % (N / TEAM) ? i - 1 : i;
    }
#pragma omp parallel for num_threads(TEAM)
    for (int i = 0; i < N; i++) {
        long *mine = rows[omp_get_thread_num()];
        mine[i % 4] += in[i];
        if (mine[i % 4] < 0)
            mine[i % 4] = 0;
        out[i] = mine[i % 4];
    }
    report("clamped");
#pragma omp parallel for num_threads(TEAM)
    for (int i = 0; i < N; i++)
        out[i] = in[i] + out[link[i]] / 2;
    report("linked");
#pragma omp parallel for num_threads(TEAM) firstprivate(window)
    for (int i = 0; i < N; i++) {
        window[i % 3] = in[i];
        out[i] = window[0] + window[1] + window[2];
    }
    report("window");
#pragma omp parallel for num_threads(TEAM) reduction(+ : hits)
    for (int i = 0; i < N; i++)
        if (i < 300)
            hits = 1;
#pragma omp parallel for num_threads(TEAM) reduction(+ : hits)
    for (int i = 0; i < N; i++)
        out[i] = hits += hits % 2 + 1;
    report("ranks");
#pragma omp parallel for num_threads(TEAM)
    for (int i = 0; i < N; i++)
        seen += in[i];
#pragma omp parallel for num_threads(1)
    for (int i = 0; i < N; i++) {
        digits(i, buffer);
        for (int k = 0; buffer[k] >= 0; k++)
            out[i] += buffer[k];
    }
    report("digits");
    printf("%d %ld\n", hits, seen);
    return 0;
}
