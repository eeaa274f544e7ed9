/* Each spelling of a target loop, inside data regions that must cause no copies of their own.
 * A scalar that no clause maps is firstprivate, and the host keeps its value.
 * launches: 7
 * to-device: 160000
 * to-host: 160000
 */
#include <stdio.h>

#define N 20000

static double level[N];

int main(void)
{
    double step = 0.5, total = 0.0, check = 0.0;
    int scratch = 7, calls = 3;

    for (int i = 0; i < N; i++)
        level[i] = i % 19;
#pragma omp target data map(tofrom: level)
    {
#pragma omp target teams distribute parallel for simd
        for (int i = 0; i < N; i++)
            level[i] += step;
#pragma omp target
#pragma omp teams
#pragma omp distribute parallel for
        for (int i = 0; i < N; i++)
            level[i] *= 2.0;
#pragma omp target parallel for private(scratch)
        for (int i = 0; i < N; i++) {
            scratch = i % 3;
            level[i] += scratch;
        }
#pragma omp target teams loop nowait depend(inout: step)
        for (int i = 0; i < N; i++)
            level[i] -= 0.25;
#pragma omp taskwait
#pragma omp target map(tofrom: calls)
        {
            scratch += calls;
            calls = calls * 2 + scratch;
            level[0] = level[1] + scratch;
        }
#pragma omp target teams distribute reduction(+: total) map(tofrom: total)
        for (int i = 0; i < N; i++)
            total += level[i];
#pragma omp target
        {
            double first = level[0];
#pragma omp parallel for
            for (int i = 1; i < N; i++)
                level[i] += first;
        }
    }
    for (int i = 0; i < N; i++)
        check += level[i] * (i % 101);
    printf("%d %d %.12e %.12e\n", scratch, calls, total, check);
    return 0;
}
