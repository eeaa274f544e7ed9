/* Inner loops pass values on between iterations with one number, but start at different places.
 * races: none
 */
#include <stdio.h>

enum { ROWS = 3, N = 200 };
static int a[ROWS][N], b[ROWS][N + 1];

int main(void) {
#pragma omp parallel for
    for (int row = 0; row < ROWS; row++) {
        for (int j = 0; j < N; j++)
            a[row][j] = row + j;
        for (int j = 1; j < N + 1; j++)
            b[row][j] = a[row][j - 1];
    }
#pragma omp parallel for
    for (int row = 0; row < ROWS; row++)
        for (int k = 0; k < 5; k++)
            for (int j = k; j < k + N; j++)
                a[row][j - k] = a[row][j - k] * 3 % 101 + j;
#pragma omp parallel for
    for (int row = 0; row < ROWS; row++) {
        b[row][1] = 7;
        for (int j = 1; j < N; j++)
            b[row][j] += a[row][j];
    }
    long sum = 0;
    for (int row = 0; row < ROWS; row++)
        for (int j = 0; j < N; j++)
            sum += (a[row][j] + b[row][j]) * (j % 7);
    printf("%ld\n", sum);
    return 0;
}
