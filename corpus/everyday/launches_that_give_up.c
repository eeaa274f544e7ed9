/* Data stays on the device between runs of loops that the CPU must sometimes take over: when a
 * recursion goes too deep after part of the array is changed, and while a flag is set.
 * expect: either
 */
#include <stdio.h>
#include <time.h>

#define N 500
static long level[N], seen[N];
static struct { unsigned long verbose; FILE *log; } settings;

static long triangle(int n) { return n == 0 ? 0 : n + triangle(n - 1); }

static void note(int i)
{
    if (settings.verbose > 1 && clock() >= 0)
        seen[i] += level[i];
}

int main(void)
{
    long sum = 0;
    for (int step = 0; step < 6; step++) {
        settings.verbose = step < 5 ? step % 3 : -1;
        settings.log = step == 3 ? tmpfile() : NULL;
        FILE *log = settings.log;
#pragma omp parallel for
        for (int i = 0; i < N; i++) {
            level[i] = 3 * level[i] + 1;
            level[i] += triangle(step == 4 && i == 400 ? 900 : i % 20);
        }
#pragma omp parallel for
        for (int i = 0; i < N; i++)
            seen[i] += step;
#pragma omp parallel for
        for (int i = 0; i < N; i++) {
            level[i] += i;
            if (settings.verbose > 1)
                seen[i] += level[i] + (clock() < 0);
            if (log != NULL)
                fwrite(&seen[i], sizeof *seen, 1, log);
        }
        sum += log ? ftell(log) : 0;
    }
    note(3);
    for (int i = 0; i < N; i++)
        sum += (level[i] + 3 * seen[i]) * (i % 7);
    printf("%ld\n", sum);
    return 0;
}
