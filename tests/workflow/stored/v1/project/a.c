#include <stdio.h>
#include "size.h"
#ifdef DEBUG
#error omp2gpu.toml undefines DEBUG
#endif
static double a[SIZE], b[SIZE];
int main(void)
{
    double sum = 0;
#pragma omp parallel for
    for (int i = 0; i < SIZE; i++)
        a[i] = i * FACTOR;
    for (int i = 0; i < SIZE; i++)
        b[i] = a[i];
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < SIZE; i++)
        sum += b[i];
    printf("%.1f %.1f\n", sum, a[7]);
    return 0;
}
