/* A serial loop merges the threads' slots. Where it takes them all and breaks ties as the threads
 * do, one kernel serves; otherwise each slot must hold its own thread's result.
 * mapping: i on x
 * mapping: i on x
 * mapping: i on x, for each thread's share in turn
 * mapping: i on x, for each thread's share in turn
 * launches: 4
 */
#include <omp.h>
#include <stdio.h>

#define N 1000
#define TEAM 4

static int value[N];

static long sum(void)
{
    long slots[TEAM] = {0}, total = 0;
#pragma omp parallel num_threads(TEAM)
    {
        long own = 1;
#pragma omp for
        for (int i = 0; i < N; i++)
            own += value[i];
        slots[omp_get_thread_num()] = own;
    }
    for (int t = 0; t < TEAM; t++)
        total += slots[t];
    return total;
}

static long sum_of_half(void)
{
    long slots[TEAM] = {0}, total = 0;
#pragma omp parallel num_threads(TEAM)
    {
        long own = 0;
#pragma omp for
        for (int i = 0; i < N; i++)
            own += value[i];
        slots[omp_get_thread_num()] = own;
    }
    for (int t = 0; t < TEAM / 2; t++)
        total += slots[t];
    return total;
}

static long first_less_the_others(void)
{
    long slots[TEAM];
#pragma omp parallel num_threads(TEAM)
    {
        long own = 0;
#pragma omp for
        for (int i = 0; i < N; i++)
            own += value[i];
        slots[omp_get_thread_num()] = own;
    }
    for (int t = 1; t < TEAM; t++)
        slots[0] -= slots[t];
    return slots[0];
}

static int first_least(int limit)
{
    const int threads = omp_get_max_threads();
    int leasts[threads], places[threads];
#pragma omp parallel
    {
        int least = limit, place = -1, me = omp_get_thread_num();
#pragma omp for
        for (int i = 0; i < N; i++)
            if (value[i] < least) {
                least = value[i];
                place = i;
            }
        leasts[me] = least;
        places[me] = place;
    }
    for (int t = 1; t < threads; t++)
        if (leasts[t] < leasts[0]) {
            leasts[0] = leasts[t];
            places[0] = places[t];
        }
    return places[0];
}

static int first_least_of_last_thread(void)
{
    int leasts[TEAM], places[TEAM], best = 1000, found = -1;
#pragma omp parallel num_threads(TEAM)
    {
        int least = 1000, place = -1, me = omp_get_thread_num();
#pragma omp for
        for (int i = 0; i < N; i++)
            if (value[i] < least) {
                least = value[i];
                place = i;
            }
        leasts[me] = least;
        places[me] = place;
    }
    for (int t = 0; t < TEAM; t++)
        if (leasts[t] <= best) {
            best = leasts[t];
            found = places[t];
        }
    return found;
}

int main(void)
{
    for (int i = 0; i < N; i++)
        value[i] = (i + 40) * 7 % 101;
    printf("%ld\n", sum());
    printf("%ld\n", sum_of_half());
    printf("%ld\n", first_less_the_others());
    printf("%d\n", first_least(1000));
    printf("%d\n", first_least_of_last_thread());
    return 0;
}
