/* Loops without a pragma in `single` and `master`, and in a function that is called from there.
 * serial: 2
 * launches: 80
 * to-device: 160000
 * to-host: 160000
 */
#include <stdio.h>

#define N 20000

static double a[N], b[N];

static void scale(double *x, double factor)
{
    for (int i = 0; i < N; i++)
        x[i] *= factor;
}

int main(void)
{
    double sum = 0.0;
    int i;

    for (i = 0; i < N; i++)
        a[i] = i % 19;
#pragma omp parallel private(i)
    for (int step = 0; step < 20; step++) {
#pragma omp for
        for (i = 0; i < N; i++)
            b[i] = a[i] + a[N - 1 - i];
#pragma omp single
        for (i = 0; i < N; i++)
            a[i] = b[i] + i % 3;
#pragma omp for
        for (i = 0; i < N; i++)
            a[i] += step;
#pragma omp master
        scale(a, 0.4);
#pragma omp barrier
    }
    for (i = 0; i < N; i++)
        sum += a[i] * (i % 7 + 1);
    printf("%.12e\n", sum);
    return 0;
}
