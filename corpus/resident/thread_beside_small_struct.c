/* A thread counts in one member of a small struct, while kernels may write to any part of it.
 * launches: 200
 */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static struct {
    int cells[200], ticks;
} state;

static void *count(void *unused)
{
    for (int k = 0; k < 3000; k++) {
        state.ticks++;
        usleep(100);
    }
    return unused;
}

int main(void)
{
    int places[200];
    for (int i = 0; i < 200; i++)
        places[i] = i * 7 % 200;
    pthread_t counter;
    for (int step = 0; step < 200; step++) {
#pragma omp parallel for
        for (int i = 0; i < 200; i++)
            state.cells[places[i]] += i;
        if (step == 0)
            pthread_create(&counter, NULL, count, NULL);
    }
    pthread_join(counter, NULL);
    printf("%d %d\n", state.ticks, state.cells[7]);
    return 0;
}
