/* An optional end pointer is only tested and compared, and is null when there is no limit.
 * expect: device
 */
#include <stdio.h>

#define N 1000

static double a[N];

static double total(const double *values, const double *stop)
{
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < N; i++)
        if (stop == NULL || values + i < stop)
            sum += values[i];
    return sum;
}

int main(void)
{
    for (int i = 0; i < N; i++)
        a[i] = i;
    printf("%f\n", total(a, a + 10));
    printf("%f\n", total(a, NULL));
    return 0;
}
