/* A macro calls a kernel's function and then counts in a small table, which that function is also given.
 * launches: 21
 * to-device: 80200
 * to-host: 200
 */
#include <stdio.h>
#include <stdlib.h>

#define COUNTED(slot, call) \
    call;                   \
    counts[slot] += 1;

static double counts[4];

static void halve(int count, double *all) {
#pragma omp parallel for
    for (int at = 0; at < count; at++)
        all[at] = 0.5 * all[at] + at;
}

int main(void) {
    double *field = calloc(10000, sizeof *field);
    for (int step = 0; step < 20; step++) {
        COUNTED(step % 2, halve(10000, field))
    }
    COUNTED(3, halve(4, counts))
    printf("%g %g %g\n", field[9], counts[1], counts[3]);
    return 0;
}
