/* A function with a loop of its own is called by each thread of a team, and by one thread between.
 * expect: either
 */
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 1500, N = 24 };

static void add(int count, double *to, double by) {
#pragma omp parallel for
    for (int at = 0; at < count; at++)
        to[at] += by * at;
}

int main(void) {
    double *all = calloc(ROWS * N, sizeof *all), sum = 0;
    for (int round = 0; round < 3; round++) {
        add(ROWS * N, all, 1);
#pragma omp parallel for
        for (int row = 0; row < ROWS; row++) {
            char name[16];
            add(N, all + row * N, snprintf(name, sizeof name, "%d", row));
        }
    }
    add(ROWS * N, all, 2);
    for (int at = 0; at < ROWS * N; at++)
        sum += all[at] * (at % 7);
    printf("%.1f\n", sum);
    return 0;
}
