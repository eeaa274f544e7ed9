/* Drifts particles round a ring, sorts them into cells by counting, and sums each cell's momentum.
 * tolerance: 1e-9
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    int small = argc > 1 && strcmp(argv[1], "small") == 0;
    int n = small ? 20011 : 4000000, cells = small ? 1000 : 250000, steps = small ? 4 : 300, i, c, step;
    double *x = malloc(n * sizeof(double)), *v = malloc(n * sizeof(double));
    double *flow = calloc(cells, sizeof(double)), t0, t1, sum = 0.0;
    int *cell = malloc(n * sizeof(int)), *order = malloc(n * sizeof(int));
    int *count = malloc(cells * sizeof(int)), *start = malloc((cells + 1) * sizeof(int));
    unsigned seed = 5;

    for (i = 0; i < n; i++) {
        seed = seed * 741103597u + 12347u;
        x[i] = (i + 0.5) / n;
        v[i] = ((seed >> 8) / 16777216.0 - 0.5) / 65536.0;
    }
    t0 = omp_get_wtime();
    for (step = 0; step < steps; step++) {
#pragma omp parallel for
        for (c = 0; c < cells; c++)
            count[c] = 0;
#pragma omp parallel for
        for (i = 0; i < n; i++) {
            x[i] += v[i];
            if (x[i] < 0.0) x[i] += 1.0;
            if (x[i] >= 1.0) x[i] -= 1.0;
            cell[i] = (int)(x[i] * cells);
#pragma omp atomic
            count[cell[i]]++;
        }
        start[0] = 0;
        for (c = 0; c < cells; c++) {
            start[c + 1] = start[c] + count[c];
            count[c] = 0;
        }
#pragma omp parallel for
        for (i = 0; i < n; i++) {
            int place;
#pragma omp atomic capture
            place = count[cell[i]]++;
            order[start[cell[i]] + place] = i;
        }
#pragma omp parallel for private(i)
        for (c = 0; c < cells; c++) {
            double s = 0.0;
            for (i = start[c]; i < start[c + 1]; i++)
                s += v[order[i]];
            flow[c] += s * s;
        }
    }
    for (c = 0; c < cells; c++)
        sum += flow[c] * (1 + c % 61);
    t1 = omp_get_wtime();
    printf("sum %.12e\n", sum * 1e6);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
    return 0;
}
