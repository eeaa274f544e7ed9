/* The host reads the left neighbour through an unsigned offset of -1.
 * expect: device
 */
#include <stdio.h>
#include <stdlib.h>

static double shifted_sum(const double *a, unsigned n, unsigned offset)
{
    double sum = 0;
    for (unsigned i = 1; i < n - 1; i++)
        sum += a[i + offset];
    return sum;
}

int main(int argc, char **argv)
{
    double *a = calloc(1000, sizeof *a);
#pragma omp parallel for
    for (int i = 0; i < 1000; i++)
        a[i] = i + 1;
    printf("%f\n", shifted_sum(a, 1000, -argc));
    return 0;
}
