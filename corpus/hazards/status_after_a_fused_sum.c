/* The code after a sum sets `errno` or raises a flag, so it must not move into the sum's kernel. */
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>

enum { N = 700, STEPS = 200 };
static long stock[N];

static void take(int amount)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++) stock[i] -= amount;
}

static long total(void)
{
    long sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < N; i++) sum += stock[i];
    return sum;
}

int main(void)
{
    double root = 0, share = 0;
    for (int i = 0; i < N; i++) stock[i] = 150;
    errno = 0;
    for (int step = 0; step < STEPS; step++) {
        take(1);
        root = sqrt(total());
    }
    printf("%d %d\n", errno != 0, root != root);

    feclearexcept(FE_ALL_EXCEPT);
    for (int step = 0; step < STEPS; step++) {
        take(step % 4 ? 0 : -1);
        share += 1.0 / total();
    }
    printf("%d %g\n", fetestexcept(FE_DIVBYZERO) != 0, share);
    return 0;
}
