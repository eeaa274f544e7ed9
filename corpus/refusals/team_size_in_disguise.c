/* Each loop restarts a running sum where a thread's block begins. The program knows those places by
 * counting its threads, through a real number, and from the numbers that an earlier loop noted.
 * expect: host
 * diagnostic: OG324
 */
#include <omp.h>
#include <stdio.h>

#define N 1000

static int sums[N], owner[N];

static void report(void)
{
    int wrong = 0;
    for (int i = 1; i < N; i++)
        wrong += sums[i] != i && sums[i] != sums[i - 1] + i;
    printf("%d\n", wrong);
}

static void by_counting(void)
{
    int threads = 0, run;
#pragma omp parallel reduction(+ : threads)
    threads++;
#pragma omp parallel for private(run)
    for (int i = 0; i < N; i++) {
        if (i % (N / threads) == 0)
            run = 0;
        sums[i] = run += i;
    }
}

static void through_a_real(void)
{
    double share = (double)N / omp_get_max_threads();
    int length = share, run;
#pragma omp parallel for private(run)
    for (int i = 0; i < N; i++) {
        if (i % length == 0)
            run = 0;
        sums[i] = run += i;
    }
}

static void from_a_table(void)
{
    int run;
#pragma omp parallel for ordered schedule(static)
    for (int i = 0; i < N; i++)
#pragma omp ordered
        owner[i] = omp_get_thread_num();
#pragma omp parallel for private(run)
    for (int i = 0; i < N; i++) {
        if (i == 0 || owner[i] != owner[i - 1])
            run = 0;
        sums[i] = run += i;
    }
}

int main(void)
{
    by_counting();
    report();
    through_a_real();
    report();
    from_a_table();
    report();
    return 0;
}
