/* A loop without a pragma leaves a value in a static local, which the next call reads.
 * launches: 6
 */
#include <stdio.h>

#define N 4000
static double field[N], copy[N];

static void step(void)
{
    static double last;
    double carried = last;
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        field[i] += carried + i;
    for (int i = 0; i < N; i++) {
        last = field[i] / 2;
        copy[i] = last;
    }
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        field[i] -= copy[i];
}

int main(void)
{
    for (int t = 0; t < 3; t++)
        step();
    printf("%.12e %.12e\n", field[5], field[N - 1]);
    return 0;
}
