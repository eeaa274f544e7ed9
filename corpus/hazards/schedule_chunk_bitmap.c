/* A chunk of 1024 iterations owns whole words of a bitmap, so the kernel must keep it on one thread.
 * races: none
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    int n = 4096, *value = malloc(n * sizeof *value);
    uint64_t *bits = calloc(n / 64, sizeof *bits), digest = 0;

    for (int i = 0; i < n; i++)
        value[i] = i * 7 % 10;
#pragma omp parallel for schedule(dynamic, 1024)
    for (int i = 0; i < n; i++)
        if (value[i] > 3)
            bits[i / 64] |= (uint64_t)1 << (i % 64);
    for (int word = 0; word < n / 64; word++)
        digest = digest * 31 + bits[word];
    printf("%u\n", (unsigned)(digest >> 20));
    return 0;
}
