/* The bins are gathered in shared memory by a callee that a compiler would rather not inline. */
#include <stdio.h>

static int bins[64], data[5000];

static void count(int v)
{
    for (int k = 0; k < v % 7; k++)
        v = (v * 31 + k) % 1009 + v / 3 % 11 + v / 5 % 13 + v / 7 % 17;
    for (int k = 0; k < v % 5; k++)
        v = (v * 37 + k) % 1013 + v / 9 % 19 + v / 11 % 23 + v / 13 % 29;
    for (int k = 0; k < v % 3; k++)
        v = (v * 41 + k) % 1019 + v / 15 % 31 + v / 17 % 37 + v / 19 % 41;
    for (int k = 0; k < v % 4; k++)
        v = (v * 43 + k) % 1021 + v / 21 % 43 + v / 23 % 47 + v / 25 % 53;
#pragma omp atomic
    bins[v % 64]++;
}

int main(void)
{
    long sum = 0;

    for (int i = 0; i < 5000; i++)
        data[i] = i * 7;
#pragma omp parallel for
    for (int i = 0; i < 5000; i++) {
        count(data[i]);
        count(data[i] + 1);
        count(data[i] + 5);
    }
    for (int i = 0; i < 64; i++)
        sum += bins[i] * (i + 1);
    printf("checksum %ld\n", sum);
    return 0;
}
