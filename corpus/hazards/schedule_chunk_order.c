/* A chunk of `schedule(static, B)` runs in order on one thread, so a running sum inside each chunk has no race.
 * expect: device
 */
#include <stdio.h>
#include <stdlib.h>

#define BLOCK 1000

int main(void) {
    int n = 200 * BLOCK;
    long *v = malloc(n * sizeof *v), total = 0;
    for (int i = 0; i < n; i++)
        v[i] = i * 7 % 10;
#pragma omp parallel for schedule(static, BLOCK)
    for (int i = 0; i < n; i++)
        if (i % BLOCK)
            v[i] += v[i - 1];
    for (int i = 0; i < n; i++)
        total += v[i];
    printf("%ld\n", total);
    return 0;
}
