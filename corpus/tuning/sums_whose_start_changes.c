/* Inner loops that sum into memory, and overwrite the variable that their start reads.
 * expect: device
 * launches: 2
 * mapping: j on lanes, i on y
 */
#include <stdio.h>

#define ROWS 300
#define WIDTH 100

int start[ROWS + 1], column[ROWS * WIDTH];
double x[ROWS * WIDTH], dense[ROWS][WIDTH], y[ROWS], z[ROWS];

int main(void)
{
    int i, j, k;
    double sum = 0;

    for (i = 0; i < ROWS; i++) {
        start[i + 1] = start[i] + i % 11;
        for (j = 0; j < WIDTH; j++) {
            column[i * WIDTH + j] = ROWS * WIDTH - 1 - j;
            x[i * WIDTH + j] = dense[i][j] = 1 + (i + j) % 7;
        }
    }

#pragma omp parallel for private(j, k)
    for (i = 0; i < ROWS; i++) {
        k = start[i];
        for (j = k; j < start[i + 1]; j++) {
            k = column[j];
            y[i] += x[k];
        }
    }
#pragma omp parallel for private(j)
    for (i = 0; i < ROWS; i++) {
        j = i % 120;
        for (j = j + 1; j < WIDTH; j++)
            z[i] += dense[i][j];
    }

    for (i = 0; i < ROWS; i++)
        sum += (y[i] + 3 * z[i]) * (1 + i % 13);
    printf("%.1f\n", sum);
    return 0;
}
