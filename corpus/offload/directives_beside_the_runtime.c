/* Loops that stay under directives while the runtime holds their data: swapped and shifted
 * pointers, a pointer into a declared array, a struct's members, a table, an atomic, and a label.
 * expect: device
 * offload: runtime
 * launches: 12
 */
#include <stdio.h>
#include <stdlib.h>

#define N 60

static const double weight[3] = {0.25, 0.5, 0.25};
static double fixed[N * N];
struct grid {
    int n;
    double scale, *cells;
};

static void smooth(int n, const double *from, double *to)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 1; j < n - 1; j++)
            to[i * n + j] = weight[0] * from[i * n + j - 1] + weight[1] * from[i * n + j] +
                            weight[2] * from[i * n + j + 1];
}

static double count(struct grid *grid, int *bins, int mode)
{
    double total = 0;
    switch (mode) {
    case 1:
#pragma omp parallel for reduction(+ : total)
        for (int i = 0; i < grid->n; i++) {
            total += grid->scale * grid->cells[i];
#pragma omp atomic
            bins[(int)grid->cells[i] % 4]++;
        }
        break;
    default:
        total = -1;
    }
    return total;
}

int main(void)
{
    double *u = calloc(N * N, sizeof *u), *v = calloc(N * N, sizeof *v), *half = fixed + N * N / 2;
    int *bins = calloc(4, sizeof *bins);
    struct grid grid = {N * N, 0.5, NULL};
    for (int i = 0; i < N * N; i++)
        u[i] = i % 17;
    for (int step = 0; step < 4; step++) {
        smooth(N, u, v);
        grid.cells = v, v = u, u = grid.cells;
        grid.scale *= 2;
        printf("%.6f\n", count(&grid, bins, 1));
#pragma omp parallel for
        for (int i = 0; i < N * N / 2; i++)
            half[i] = fixed[i] + u[i] + step;
    }
    printf("%d %d %.6f\n", bins[1], bins[3], fixed[N * N - 7]);
    return 0;
}
