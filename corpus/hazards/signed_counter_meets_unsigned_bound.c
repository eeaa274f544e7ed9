/* Counters that go down through zero to an unsigned bound, on the host and in a kernel, and a loop at
 * the very end of the range of `long`.
 * expect: either
 */
#include <limits.h>
#include <stdio.h>

static long cells[64][16];

static void fill(unsigned end, long first)
{
#pragma omp parallel for
    for (int i = 0; i < 64; i++)
        for (int j = 2; j != end; j--)
            cells[i][j + 8] = i + j;
#pragma omp parallel for
    for (int i = 0; i < 64; i++)
        for (int j = -2; j > end; j--)
            cells[i][j + 8] += 100;
#pragma omp parallel for
    for (long i = first; i > first - 6; i -= 2)
        cells[first - i][15] = 7;
}

int main(int count, char **words)
{
    unsigned end = -6 * count;
    long sum = 0;

    (void)words;
    fill(end, LONG_MIN + 7 * count);
    for (int j = 3; j != end; j--)
        sum = 3 * sum + cells[5][j + 8];
    printf("%ld %ld\n", sum, cells[4][15]);
    return 0;
}
