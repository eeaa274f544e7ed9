/* The tests and increments of loops that launch read and write single elements.
 * launches: 12
 * to-device: 320000
 * to-host: 320000
 */
#include <stdio.h>

#define N 40000

static double level[N];

static void rise(void)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        level[i] += 1.0 + i % 3;
}

int main(void)
{
    double sum = 0.0;
    int rounds = 0;

    while (level[7] < 7.5)
        rise(), rounds++;
    for (level[0] = 0.0; level[0] < 7.5; level[0] += 1.0)
        rise();
    do
        rise();
    while (++rounds < 100 && level[N - 1] < 12.0);

    for (int i = 0; i < N; i++)
        sum += level[i] * (i % 101 + 1);
    printf("rounds %d checksum %.12e\n", rounds, sum);
    return 0;
}
