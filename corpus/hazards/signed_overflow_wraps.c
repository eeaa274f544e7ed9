/* Signed sums and products wrap, as -fwrapv defines.
 * expect: either
 * options: -fwrapv
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define N 1000

int main(int argc, char **argv)
{
    int *a = malloc(N * sizeof *a), *b = malloc(N * sizeof *b), far = INT_MAX - argc;
    long sum = 0;
    for (int i = 0; i < N; i++)
        a[i] = i;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < N - 10; i++) {
        int big = far;
        big += i;
        big++;
        sum += (far + i < far) + 2 * (big < 0) + (long)(far * i) / 2 + -big % 7;
    }
#pragma omp parallel for
    for (int i = 0; i < N - 10; i++)
        b[i] = a[far + far + 4 + i];
    printf("%ld %d\n", sum, b[77]);
    return 0;
}
