/* Long loops that load few bytes take four iterations at a time, also with a sum, a wide counter and a jump.
 * A few long rows get a block each.
 * mapping: i on x
 */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    size_t n = (1 << 22) + 1234 + argc;
    unsigned char *in = malloc(n), *out = calloc(n, 1);
    long sum = 0;

    (void)argv;
    for (size_t i = 0; i < n; i++)
        in[i] = i * 7 % 251;
#pragma omp parallel for
    for (size_t i = 3; i < n; i++) {
        if (in[i] % 5 == 0)
            continue;
        out[i] += in[i] / 2;
    }
#pragma omp parallel for reduction(+ : sum)
    for (int i = 1; i <= (int)n - 2; i++)
        sum += out[i] * (1 + i % 61);
    long totals[3];
#pragma omp parallel for
    for (int row = 0; row < 3; row++) {
        totals[row] = row;
        for (int k = 0; k < 5000 + argc; k++)
            totals[row] += out[3 * k + row] * in[k];
    }
    printf("%ld %ld %ld\n", sum, totals[0], totals[2]);
    return 0;
}
