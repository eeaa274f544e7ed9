/* Atomic built-ins, _Atomic objects, loops that retry a swap, and locks around updates.
 * expect: device
 * launches: 4
 */
#include <omp.h>
#include <stdatomic.h>
#include <stdio.h>

#define N 2000
static int bins[16], least[8], owner[50], tickets[N];
static _Atomic long weights[7];
static unsigned char marks[12];
static double total;

static void lower(int *slot, int value)
{
    int seen = *slot;
    while (value < seen && !__atomic_compare_exchange_n(slot, &seen, value, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

int main(void)
{
    atomic_int odd = 0;
    int next = 0, claims = 0;
    long sums[8] = {0}, peak = 0, drawn = 0;
    omp_lock_t guards[8];
    for (int b = 0; b < 8; b++) {
        least[b] = N;
        omp_init_lock(&guards[b]);
    }
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        __sync_fetch_and_add(&bins[i * i % 16], 1);
        __atomic_or_fetch(marks + i % 12, 1 << i % 7, __ATOMIC_SEQ_CST);
        weights[i * i % 7] += i;
        if (i % 2)
            atomic_fetch_add(&odd, 3);
    }
#pragma omp parallel for reduction(+ : claims)
    for (int i = 0; i < N; i++) {
        tickets[i] = __sync_add_and_fetch(&next, 1);
        claims += __sync_bool_compare_and_swap(&owner[i * i % 50], 0, i + 1);
    }
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        double seen, wanted;
        lower(&least[i % 8], i * 7919 % 1013);
        do {
            __atomic_load(&total, &seen, __ATOMIC_RELAXED);
            wanted = seen + i % 5;
        } while (!__atomic_compare_exchange(&total, &seen, &wanted, 1, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));
    }
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        int b = i * i % 8;
        omp_set_lock(&guards[b]);
        long part = 3 * i;
        sums[b] += part;
        omp_unset_lock(&guards[b]);
        omp_set_lock(&guards[0]);
        if (part % 1009 > peak)
            peak = part % 1009;
        omp_unset_lock(&guards[0]);
    }
    for (int i = 0; i < N; i++)
        drawn += (long)tickets[i] * tickets[i];
    printf("%d %d %d %ld %d\n", bins[0], bins[9], marks[5], weights[2], odd);
    printf("%ld %d %d %d %.1f %ld %ld\n", drawn, claims, least[0], least[7], total, sums[1], peak);
    return 0;
}
