/* A time loop ends by its test just as its history is full, so the host must not touch a further row. */
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 4096, STEPS = 200 };

int main(void)
{
    int *level = calloc(CELLS, sizeof(int)), *history = calloc(STEPS * CELLS, sizeof(int));
    int step = 0, rising;
    unsigned digest = 0;
    do {
        rising = 0;
#pragma omp parallel for reduction(+ : rising)
        for (int i = 0; i < CELLS; i++) {
            level[i]++;
            history[step * CELLS + i] += level[i] + i;
            rising += level[i] < STEPS;
        }
        step++;
    } while (rising > 0);
    for (int at = 0; at < STEPS * CELLS; at++)
        digest = digest * 31 + history[at];
    printf("%d %u\n", step, digest);
    free(level), free(history);
    return 0;
}
