/* A macro reads an array after a call that launches, where no call can stand. Only that function
 * hands all data back, and not each of its loops.
 * diagnostic: OG401
 * launches: 61
 * to-device: 480000
 * to-host: 480000
 */
#include <stdio.h>

#define N 20000
#define RELAX_AND_SHOW(v, at) do { relax(v); printf("%.9f\n", (v)[at]); } while (0)

static double field[N];

static void relax(double *v)
{
    for (int sweep = 0; sweep < 30; sweep++) {
#pragma omp parallel for
        for (int i = 0; i < N; i++)
            v[i] = 0.5 * v[i] + i % 5;
    }
}

int main(void)
{
    RELAX_AND_SHOW(field, 3);
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        field[i] = -field[i];
    RELAX_AND_SHOW(field, 9);
    return 0;
}
