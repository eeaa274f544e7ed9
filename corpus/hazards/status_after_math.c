/* The program clears errno, and looks at it after loops that call math functions.
 * expect: either
 */
#include <errno.h>
#include <math.h>
#include <stdio.h>

#define N 1000

static double a[N], b[N];

static void roots(void)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        b[i] = sqrt(a[i]);
}

int main(void)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        a[i] = cos(i) - 2;
    errno = 0;
    roots();
    printf("%d\n", errno != 0);
    errno = 0;
    for (int i = 0; i < N; i++)
        a[i] = exp(1000 - a[i]);
    printf("%d\n", errno == ERANGE);
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        b[i] = 1 / a[i];
    printf("%f\n", b[5]);
    for (int i = 0; i < N; i++)
        b[i] = lgamma(b[i] - 0.5);
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        a[i] = b[i];
    printf("%d\n", signgam);
    return 0;
}
