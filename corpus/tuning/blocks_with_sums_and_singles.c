/* Phases that depend on one another: through sums that the next one needs, through a value that all
 * threads read before one phase overwrites it, and through the borders of a plane.
 * mapping: j within a block, i on y
 * mapping: j within a block, i on y
 * mapping: y and x within a block, z on y
 * races: none
 * launches: 3
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 37, M = 150 };

static double a[N][M], peaks[N], cube[6][40][70];

static double smooth_softmax(int n, int m)
{
    double total = 0.0;
#pragma omp parallel for reduction(+ : total)
    for (int i = 0; i < n; i++) {
        double weights[M], most = -1.0, sum = 1e-3;
        for (int j = 0; j < m; j++)
            most = fmax(most, a[i][j]);
        for (int j = 0; j < m; j++) {
            weights[j] = exp(a[i][j] - most);
            sum += weights[j];
        }
        peaks[i] = most;
        total += sum;
        for (int j = 1; j < m; j++) {
            a[i][j] = (weights[j - 1] + weights[j]) / sum;
            total += a[i][j] * j;
        }
    }
    return total;
}

static void normalise(int n, int m)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        for (int round = 0; round < i % 4; round++) {
            double pivot = a[i][round];
            if (pivot < 0.01)
                continue;
            for (int j = 0; j < m; j++)
                a[i][j] = a[i][j] / pivot + j % 3;
            a[i][0] += a[i][m - 1];
        }
    }
}

static void wrap_borders(int n, int m)
{
#pragma omp parallel for
    for (int z = 0; z < 6; z++) {
        for (int y = 1; y < n - 1; y++)
            cube[z][y][0] = cube[z][y][m - 2];
        for (int x = 0; x < m; x++)
            cube[z][20][x] *= x + 2;
    }
}

int main(void)
{
    double *cells = &cube[0][0][0], sum = 0.0;

    for (int i = 0; i < N * M; i++)
        a[i / M][i % M] = i * 13 % 31 * 0.125;
    for (int i = 0; i < 6 * 40 * 70; i++)
        cells[i] = i % 19;
    printf("total %.12e\n", smooth_softmax(N, M));
    normalise(N, M);
    wrap_borders(40, 70);
    for (int i = 0; i < N * M; i++)
        sum += (a[i / M][i % M] + peaks[i / M]) * (i % 251 + 1);
    for (int i = 0; i < 6 * 40 * 70; i++)
        sum += cells[i] * (i % 241);
    printf("checksum %.14e\n", sum);
    return 0;
}
