#include "a_gpu.h"
#include <stdio.h>
#include "size.h"
#ifdef DEBUG
#error omp2gpu.toml undefines DEBUG
#endif
static double a[SIZE], b[SIZE];
int main(void)
{
    double sum = 0;
    if (!main_l10(a))
#pragma omp parallel for
    for (int i = 0; i < SIZE; i++)
        a[i] = i * FACTOR;
    omp2gpu_host_reads_object(a);
    for (int i = 0; i < SIZE; i++)
        b[i] = a[i];
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < SIZE; i++)
        sum += b[i];
    printf("%.1f %.1f\n", sum, a[7]);
    return 0;
}

OMP2GPU_AT_START(omp2gpu_globals_of_a)
{
    OMP2GPU_TRACK_STATIC(a);
}
#include "a_gpu_end.h"
