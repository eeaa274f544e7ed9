/* A kernel counts back from the end of one static array, which is also the start of the next.
 * expect: either
 */
#include <stdio.h>

#define N 1000

static double x[N], y[N], z[N];
static int back[N];

static double tail(const double *end)
{
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < N; i++)
        sum += end[-back[i]];
    return sum;
}

int main(void)
{
    for (int i = 0; i < N; i++) {
        back[i] = 1 + i * 7 % N;
        x[i] = i;
        y[i] = 2 * i;
        z[i] = 3 * i;
    }
    printf("%f\n", tail(x + N));
    printf("%f\n", tail(y + N));
    printf("%f\n", tail(z + N));
    return 0;
}
