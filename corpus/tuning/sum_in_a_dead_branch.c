/* An inner loop adds to a variable from outside only in a branch that is never taken, so the warp
 * that shares the row must not combine it.
 * expect: device
 */
#include <stdio.h>

#define N 96
enum { WANTS_TOTAL = 0 };

static double a[N][N], y[N];

int main(void)
{
    double total = 0, checksum = 0;

    for (int i = 0; i < N * N; i++)
        a[i / N][i % N] = i % 13;
#pragma omp parallel for reduction(+ : total)
    for (int i = 0; i < N; i++) {
        double sum = 0;
        for (int j = 0; j < N; j++) {
            sum += a[i][j];
            if (WANTS_TOTAL)
                total += a[i][j];
        }
        y[i] = sum;
    }
    for (int i = 0; i < N; i++)
        checksum += y[i] * i;
    printf("%g %g\n", checksum, total);
    return 0;
}
