/* Loops without a pragma copy matrices and cubes that are tables of rows.
 * serial: 2
 * launches: 40
 * to-device: 296000
 * to-host: 224000
 * offload: kernels
 */
#include <stdio.h>
#include <stdlib.h>

enum { N = 20, M = 100, WIDTH = 200 };

static double **matrix(int rows, int columns)
{
    double **table = malloc(rows * sizeof *table);

    for (int i = 0; i < rows; i++) {
        double *row = table[i * 7 % rows] = malloc(columns * sizeof *row);
        for (int j = 0; j < columns; j++)
            row[j] = (i + 3 * j) % 11;
    }
    return table;
}

static double ***cube(void)
{
    double ***planes = malloc(N * sizeof *planes);

    for (int i = 0; i < N; i++)
        planes[i] = matrix(N, N);
    return planes;
}

int main(void)
{
    double **a = matrix(M, WIDTH), **b = matrix(M, WIDTH), ***u = cube(), ***v = cube(), sum = 0.0;

    for (int step = 0; step < 10; step++) {
#pragma omp parallel for
        for (int i = 0; i < M; i++)
            for (int j = 0; j < WIDTH; j++)
                b[i][j] = 0.5 * (a[i][j] + a[M - 1 - i][j]) + step;
        for (int i = 0; i < M; i++)
            for (int j = 0; j < WIDTH; j++)
                a[i][j] = b[i][j];
#pragma omp parallel for
        for (int i = 0; i < N; i++)
            for (int j = 0; j < N; j++)
                for (int k = 0; k < N; k++)
                    v[i][j][k] = 0.5 * u[i][j][k] + i;
        for (int i = 0; i < N; i++)
            for (int j = 0; j < N; j++)
                for (int k = 0; k < N; k++)
                    u[i][j][k] = v[i][j][k] + k;
    }
    for (int i = 0; i < M * WIDTH; i++)
        sum += a[i / WIDTH][i % WIDTH] * (i % 7 + 1);
    for (int i = 0; i < N * N * N; i++)
        sum += u[i / N / N][i / N % N][i % N] * (i % 5 + 1);
    printf("%.12e\n", sum);
    return 0;
}
