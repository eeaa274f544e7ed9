/* A function that calls itself from a loop, in a kernel that merges its atomic updates behind a barrier.
 */
#include <stdio.h>
#include <stdlib.h>

#define N 61
static unsigned long out[N];
static unsigned masks[4];

static unsigned long descend(int n, unsigned long v)
{
    if (n <= 0)
        return v + 1;
    for (int k = 0; k < n % 3; k++)
        v = 5 * v + descend(n - 1, v + k);
    return v;
}

int main(void)
{
    for (int i = 0; i < N; i++)
        out[i] = i * i;
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        unsigned long v = out[i];
        __atomic_fetch_or(&masks[i % 4], 1u << v % 32, __ATOMIC_RELAXED);
        v += descend(v % 7, i);
        unsigned short state[3] = {v, i, 2};
        out[i] += v + nrand48(state);
    }
    printf("%lu %lu %u\n", out[5], out[N - 1], masks[2]);
    return 0;
}
