/* One section runs a parallel loop over part of an array while another writes the rest.
 * expect: host
 * diagnostic: OG402
 */
#include <stdio.h>

#define N 4000

static int cell[2 * N], where[N];

static void scatter(void)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        cell[where[i]] = i;
}

int main(void)
{
    long sum = 0;

    for (int i = 0; i < N; i++)
        where[i] = i * 7 % N;
#pragma omp parallel sections
    {
#pragma omp section
        scatter();
#pragma omp section
        for (int i = N; i < 2 * N; i++)
            cell[i] = i % 9;
    }
    for (int i = 0; i < 2 * N; i++)
        sum += (long)cell[i] * (i % 17 + 1);
    printf("checksum %ld\n", sum);
    return 0;
}
