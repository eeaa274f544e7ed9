/* Each loop fills a shared array through a pointer, and then reads it. That is right with one thread only.
 * expect: host
 * diagnostic: OG315
 */
#include <stdio.h>

#define N 2000

static long out[N];

static void spell(int value, int *digit)
{
    do
        *digit++ = value % 10;
    while (value /= 10);
    *digit = -1;
}

int main(int count, char **words)
{
    int digits[12];
    long work[8], sum = 0;

    (void)words;
#pragma omp parallel for num_threads(count)
    for (int i = 0; i < N; i++) {
        spell(i, digits);
        for (int k = 0; k < 11 && digits[k] >= 0; k++)
            out[i] += digits[k];
    }
#pragma omp parallel for num_threads(count)
    for (int i = 0; i < N; i++) {
        long *at = work;
        for (int k = 0; k <= i % 8; k++)
            *at++ = i + k;
        while (at > work)
            out[i] += *--at;
    }
    for (int i = 0; i < N; i++)
        sum += out[i];
    printf("%ld\n", sum);
    return 0;
}
