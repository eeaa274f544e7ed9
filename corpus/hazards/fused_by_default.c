/* A discriminant that is exactly zero must not turn negative, or its root becomes NaN.
 * expect: device
 */
#include <math.h>
#include <stdio.h>

#define N 1000

static double energy[N], momentum[N], mass[N];

int main(void)
{
    double sum = 0;
    for (int i = 0; i < N; i++)
        energy[i] = momentum[i] = 0.1 * i + 0.3;
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        mass[i] = sqrt(energy[i] * energy[i] - momentum[i] * momentum[i]);
    for (int i = 0; i < N; i++)
        sum += mass[i];
    printf("%f\n", sum);
    return 0;
}
