/* Loops without a pragma that would add copies on the device. The host goes on with the results of
 * two, visibly for the first, and a third reads more from the host than it writes. Each array goes up
 * once a step; the second loop comes down twice before it gives up.
 * serial: 2
 * launches: 30
 * to-device: 3600000
 * to-host: 80000
 */
#include <stdio.h>

#define N 5000

static double counts[N], hits[N], mix[N], noise[N], drift[N];
static unsigned seed = 1;

static int draw(void)
{
    seed = seed * 1103515245u + 12345u;
    return (seed >> 8) % N;
}

int main(void)
{
    double sum = 0.0;

    for (int step = 0; step < 30; step++) {
        for (int i = 0; i < N; i++)
            counts[i] = 0.0;
        for (int k = 0; k < 3 * N; k++)
            counts[draw()] += 1.0;
        for (int i = 0; i < N; i++)
            hits[i] = 0.0;
        if (seed != 0)
            for (int i = 0; i < N; i++)
                hits[i] += draw();
        for (int i = 0; i < N; i++) {
            noise[i] = draw();
            drift[i] = draw();
        }
        for (int i = 0; i < N; i++)
            mix[i] = noise[i] - drift[i];
#pragma omp parallel for reduction(+ : sum)
        for (int i = 0; i < N; i++)
            sum += counts[i] * (i % 7) + hits[i] + mix[i];
    }
    printf("%.1f\n", sum);
    return 0;
}
