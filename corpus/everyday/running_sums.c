/* Sums of which each iteration sees the value so far: a prefix sum formed by hand, a list for each
 * thread, the positions of a counting sort, and the private copies of three clauses.
 * expect: device
 */
#include <omp.h>
#include <stdio.h>

#define N 30011
#define KINDS 37
#define MOST_THREADS 64

static int value[N], prefix[N], sorted[N], stacked[N], counts[MOST_THREADS][KINDS];
static long of_thread[MOST_THREADS];

static long weighted(const int *items, int count)
{
    long sum = 0;
    for (int i = 0; i < count; i++)
        sum += (long)items[i] * (i % 101 + 1);
    return sum;
}

static void prefix_and_list(void)
{
#pragma omp parallel num_threads(3)
    {
        int sum = 7, found = 0, list[N];
#pragma omp for schedule(static, 1000)
        for (int i = 0; i < N; i++) {
            int digit = value[i] % 10;
            sum += digit;
            prefix[i] = sum;
            if (digit < 3)
                continue;
            list[found] = i;
            found++;
        }
        of_thread[omp_get_thread_num()] = sum + weighted(list, found);
    }
    printf("%ld %ld %ld\n", weighted(prefix, N), of_thread[0], of_thread[1]);
}

static void counting_sort(void)
{
#pragma omp parallel num_threads(3)
    {
        int me = omp_get_thread_num(), next[KINDS], overlapping[KINDS], taken = 0;
#pragma omp for
        for (int i = 0; i < N; i++)
            counts[me][value[i] % KINDS]++;
        for (int kind = 0; kind < KINDS; kind++) {
            for (int thread = 0; thread < omp_get_num_threads(); thread++) {
                if (thread == me)
                    next[kind] = taken;
                taken += counts[thread][kind];
            }
            overlapping[kind] = me * 1000 + kind;
        }
#pragma omp for
        for (int i = 0; i < N; i++)
            sorted[next[value[i] % KINDS]++] = i;
#pragma omp for
        for (int i = 0; i < 900; i++)
            stacked[overlapping[value[i] % KINDS]++] = i;
        of_thread[me] = weighted(next, KINDS);
    }
    printf("%ld %ld %ld\n", weighted(sorted, N), weighted(stacked, N), of_thread[0]);
}

static void copies_of_clauses(void)
{
    int last = 5;
    double total = 0.5;
#pragma omp parallel for firstprivate(last) lastprivate(last) schedule(static, 7) num_threads(4)
    for (int i = 0; i < 100; i++)
        prefix[i] = last += value[i];
#pragma omp parallel num_threads(3)
    {
        double own = 0;
#pragma omp for reduction(+ : total)
        for (int i = 0; i < N; i++) {
            total += value[i] * 0.25;
            own = total;
        }
        of_thread[omp_get_thread_num()] = own;
    }
    printf("%d %ld %.2f %ld\n", last, weighted(prefix, 100), total, of_thread[0] - of_thread[1]);
}

int main(void)
{
    for (int i = 0; i < N; i++)
        value[i] = (i * 7919 + i / 13) % 1009;
    prefix_and_list();
    counting_sort();
    copies_of_clauses();
    return 0;
}
