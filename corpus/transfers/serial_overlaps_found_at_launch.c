/* Loops without a pragma whose pointers, rows or pitch make them dependent in some runs. Those runs
 * stay on the CPU, and are no fallbacks.
 * serial: 3
 * launches: 43
 */
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 60, WIDTH = 50, N = ROWS * WIDTH };

static void kernel(double *x)
{
#pragma omp parallel for
    for (int i = 0; i < 2 * N; i++)
        x[i] = 0.5 * x[i] + i % 9;
}

static void blend(double *to, const double *from)
{
    for (int i = 0; i < N; i++)
        to[i] = 0.5 * from[i] + 1.0;
}

static void grow_rows(double **rows)
{
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < WIDTH; j++)
            rows[i][j] = 0.5 * rows[i][j] + i;
}

static void grow_block(double *x, int pitch)
{
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < WIDTH; j++)
            x[i * pitch + j] = 0.5 * x[i * pitch + j] + i;
}

int main(void)
{
    double *x = calloc(2 * N, sizeof *x), **rows = malloc(ROWS * sizeof *rows), sum = 0.0;

    for (int step = 0; step < 9; step++) {
        int pitch = step % 3 == 1 ? WIDTH - 1 : WIDTH;

        for (int i = 0; i < ROWS; i++)
            rows[i] = x + (step % 3 == 2 && i == 40 ? 3 : i * 7 % ROWS) * pitch;
        kernel(x);
        blend(x + (step % 3 ? N : 1), x);
        kernel(x);
        grow_rows(rows);
        kernel(x);
        grow_block(x, pitch);
    }
    kernel(x);
    for (int i = 0; i < 2 * N; i++)
        sum += x[i] * (i % 7 + 1);
    printf("%.12e\n", sum);
    return 0;
}
