/* Threads find their work in tables and by dividing their numbers; one thread makes a task for each
 * iteration; loops stand in sections.
 * expect: device
 * launches: 12
 */
#include <omp.h>
#include <stdio.h>

enum { N = 3000, SIDE = 48, TILE = SIDE / 2 };
static double a[N], b[N], c[N];
static int shade[SIDE][SIDE];

int main(void)
{
    int edges[5], i, scratch;
    double sum = 0;
    for (int t = 0; t <= 4; t++)
        edges[t] = t * t * N / 16;
#pragma omp parallel num_threads(4)
    {
        int me = omp_get_thread_num(), top = me / 2 * TILE, left = me % 2 * TILE;
        double mine = 0;
        for (int k = edges[me]; k < edges[me + 1]; k++)
            a[k] = 0.5 * k + 1;
        for (int row = 0; row < TILE; row++)
            for (int column = 0; column < TILE; column++)
                shade[top + row][left + column] = (top + row) * (left + column) % 23 + me;
        for (int k = 0; k < N; k++)
            if (k % 4 == me)
                mine += k * (me + 1);
#pragma omp atomic
        sum += mine;
    }
#pragma omp parallel sections
    {
#pragma omp parallel for
        for (int k = 0; k < N; k++)
            b[k] = a[k] + k % 11;
#pragma omp section
#pragma omp parallel for
        for (int k = 0; k < N; k++)
            c[k] = a[k] * (k % 13);
    }
#pragma omp parallel private(i, scratch)
#pragma omp single
    for (i = 0; i < N; i += 100) {
        int end = i + 100;
#pragma omp task
        for (scratch = i; scratch < end; scratch++)
            a[scratch] = b[scratch] - c[scratch];
    }
    for (int k = 0; k < N; k++)
        sum += a[k] * (k % 7) + shade[k / SIDE % SIDE][k % SIDE] * (k % 5);
    printf("%.1f\n", sum);
    return 0;
}
