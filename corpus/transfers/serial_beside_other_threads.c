/* Loops without a pragma stay if every thread runs them, or if another thread may be at work.
 * serial: 0
 * launches: 15
 */
#include <omp.h>
#include <stdio.h>

#define N 5000

static double a[N], b[N];

static void add_one(double *x, int count)
{
    for (int i = 0; i < count; i++)
        x[i] += 1.0;
}

int main(void)
{
    double sum = 0.0;

#pragma omp parallel
    for (int step = 0; step < 5; step++) {
#pragma omp for
        for (int i = 0; i < N; i++)
            a[i] = b[i] + i % 5;
#pragma omp single nowait
        for (int i = 0; i < N / 2; i++)
            a[i] *= 0.5;
#pragma omp single
        for (int i = N / 2; i < N; i++)
            a[i] *= 0.25;
#pragma omp for
        for (int i = 0; i < N; i++)
            b[i] = a[i];
        if (omp_get_thread_num() == 0)
            add_one(b, N / 2);
        if (omp_get_thread_num() == omp_get_num_threads() - 1)
            add_one(b + N / 2, N / 2);
#pragma omp barrier
#pragma omp for
        for (int i = 0; i < N; i++)
            b[i] += a[i];
    }
    for (int i = 0; i < N; i++)
        sum += b[i] * (i % 7 + 1);
    printf("%.12e\n", sum);
    return 0;
}
