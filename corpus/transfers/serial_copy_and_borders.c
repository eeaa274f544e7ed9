/* Loops without a pragma set the borders and copy the grid in each step. They follow the data, while
 * the initialisation stays. The host looks at one snapshot.
 * serial: 4
 * launches: 80
 * to-device: 240000
 * to-host: 480000
 */
#include <stdio.h>
#include <stdlib.h>

#define ROWS 150
#define COLUMNS 200

static void set_borders(double *grid, int rows, int pitch)
{
    int i, j;

    for (j = 0; j < pitch; j++) {
        grid[j] = grid[pitch + j];
        grid[(rows - 1) * pitch + j] = 1.0;
    }
    for (i = 0; i < rows; i++) {
        grid[i * pitch] = grid[i * pitch + 1];
        grid[i * pitch + pitch - 1] = grid[i * pitch + pitch - 2];
    }
}

static double checksum(const double *grid, int count)
{
    double sum = 0.0;

    for (int i = 0; i < count; i++)
        sum += grid[i] * (i % 7 + 1);
    return sum;
}

int main(int argc, char **argv)
{
    int m = ROWS * argc, n = COLUMNS * argc, i, j;
    double *old = malloc(m * n * sizeof *old), *next = malloc(m * n * sizeof *next), value;

    for (i = 0; i < m * n; i++)
        old[i] = next[i] = i % 13;
    for (int step = 0; step < 20; step++) {
#pragma omp parallel for private(j)
        for (i = 1; i < m - 1; i++)
            for (j = 1; j < n - 1; j++)
                next[i * n + j] = 0.25 * (old[(i - 1) * n + j] + old[(i + 1) * n + j] +
                                          old[i * n + j - 1] + old[i * n + j + 1]);
        set_borders(next, m, n);
        for (i = 0; i < m; i++)
            for (j = 0; j < n; j++) {
                value = next[i * n + j];
                old[i * n + j] = value < 11.0 ? value : 11.0;
            }
        if (step == 0)
            printf("snapshot %.12e\n", checksum(old, m * n));
    }
    printf("checksum %.12e\n", checksum(old, m * n));
    return 0;
}
