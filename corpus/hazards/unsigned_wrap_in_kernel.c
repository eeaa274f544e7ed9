/* A kernel's window starts at the distance between two 32-bit tick counts, of which the later has wrapped.
 * expect: either
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    double *samples = calloc(1000, sizeof *samples), *window = calloc(500, sizeof *window);
    uint32_t start = UINT32_MAX - 100 * argc, now = start + 300;
    for (int i = 0; i < 1000; i++)
        samples[i] = i;
#pragma omp parallel for
    for (int i = 0; i < 500; i++)
        window[i] = samples[now - start + i];
    printf("%f\n", window[7]);
    return 0;
}
