/* Statements that call a function which launches, and also use the array that it changes.
 * launches: 7
 * to-device: 320000
 * to-host: 320000
 */
#include <stdio.h>
#include <stdlib.h>

#define N 40000

static long bump(long *v, long by)
{
    long sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < N; i++) {
        v[i] += by;
        sum += v[i] % 7;
    }
    return sum;
}

int main(void)
{
    long *v = malloc(N * sizeof *v), check = 0;

    for (int i = 0; i < N; i++)
        v[i] = i % 13;
    v[3] = bump(v, 1);
    v[4] = bump(v, v[3] % 5);
    long total = bump(v, 2), seen = v[5];
    if (bump(v, 3) > 0 && v[6] > 12)
        check = bump(v, bump(v, 1) % 3) ? v[7] : v[8];
    check += (bump(v, 4), v[9]);

    for (int i = 0; i < N; i++)
        check += v[i] * (i % 11 + 1);
    printf("%ld %ld %ld\n", total, seen, check);
    free(v);
    return 0;
}
