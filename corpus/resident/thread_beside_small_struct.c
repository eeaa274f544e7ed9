/* A thread counts in one member of a small struct, which a kernel would copy back whole.
 * expect: host
 * diagnostic: OG402
 */
#include <pthread.h>
#include <stdio.h>

static struct {
    int cells[200], ticks;
} state;

static void *count(void *unused)
{
    for (int k = 0; k < 1000; k++)
        state.ticks++;
    return unused;
}

int main(void)
{
    pthread_t counter;
    pthread_create(&counter, NULL, count, NULL);
#pragma omp parallel for
    for (int i = 0; i < 200; i++)
        state.cells[i * 7 % 200] += i;
    pthread_join(counter, NULL);
    printf("%d %d\n", state.ticks, state.cells[7]);
    return 0;
}
