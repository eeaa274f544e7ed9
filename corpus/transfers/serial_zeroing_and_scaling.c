/* One loop without a pragma clears what a kernel adds to, and one scales it by a constant table.
 * Both start on the CPU, and move once they have seen their results uploaded.
 * serial: 2
 * launches: 77
 * to-device: 800000
 * to-host: 320000
 */
#include <stdio.h>

#define N 20000

static double position[N], force[N], weight[N];

int main(void)
{
    double sum = 0.0;

    for (int i = 0; i < N; i++) {
        position[i] = i % 17;
        weight[i] = 1.0 / (1 + i % 4);
    }
    for (int step = 0; step < 20; step++) {
        for (int i = N - 1; i >= 0; i--)
            force[i] = 0.0;
#pragma omp parallel for
        for (int i = 1; i < N; i++)
            force[i] += position[i - 1] - position[i];
        for (int i = 0; i < N; i++)
            force[i] *= weight[i];
#pragma omp parallel for
        for (int i = 0; i < N; i++)
            position[i] += 0.5 * force[i];
    }
    for (int i = 0; i < N; i++)
        sum += position[i] * (i % 7 + 1);
    printf("%.12e\n", sum);
    return 0;
}
