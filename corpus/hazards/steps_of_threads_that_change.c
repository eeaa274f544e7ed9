/* A thread's own loop doubles its counter, or moves its bound, so it does not count.
 * expect: either
 */
#include <omp.h>
#include <stdio.h>

enum { N = 1000 };
static int marks[N];

int main(void)
{
#pragma omp parallel num_threads(1)
    {
        int own = 2 * omp_get_thread_num() + 1;
        for (int i = own; i < N; i += i)
            marks[i] += 2;
    }
#pragma omp parallel num_threads(3)
    {
        int team = omp_get_num_threads(), i = omp_get_thread_num(), end = N;
        while (i < end) {
            marks[i] += 5;
            end = N / 2;
            i += team;
        }
    }
    long sum = 0;
    for (int i = 0; i < N; i++)
        sum += (long)i * marks[i];
    printf("%ld\n", sum);
    return 0;
}
