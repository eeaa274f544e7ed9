/* A minimum or maximum that no clause or lock merges keeps the zero that one thread would.
 * serial: 2
 * races: none
 * mapping: j on lanes, row on y
 */
#include <math.h>
#include <omp.h>
#include <stdio.h>

enum { ROWS = 6, N = 300, MOST_THREADS = 16 };
static double u[ROWS][N], top[ROWS];

int main(void) {
    for (int step = 0; step < 2; step++) {
#pragma omp parallel for
        for (int row = 0; row < ROWS; row++)
            for (int j = 0; j < N; j++) {
                int first = 13 + 7 * row + step;
                double zero = (j == first) == (row % 2 == step) ? -0.0 : 0.0;
                u[row][j] = j == first || (j > first && j % 4 == 0) ? zero : -1.0 - j;
            }
#pragma omp parallel for
        for (int row = 0; row < ROWS; row++) {
            double most = -1e30;
            for (int j = 0; j < N; j++)
                if (u[row][j] > most)
                    most = u[row][j];
            top[row] = most;
        }
        double first = -1e30, last = -1e30, least = 1e30;
        for (int j = 0; j < N; j++)
            if (u[0][j] > first)
                first = u[0][j];
        for (int j = 0; j < N; j++)
            if (u[1][j] >= last)
                last = u[1][j];
        for (int row = 0; row < ROWS; row++)
            for (int j = 0; j < N; j++)
                least = -u[row][j] < least ? -u[row][j] : least;
        printf("serial: %d %d %d\n", !!signbit(first), !!signbit(last), !!signbit(least));
        for (int row = 0; row < ROWS; row++)
            printf("row: %d\n", !!signbit(top[row]));
    }

    double parts[MOST_THREADS] = {0};
#pragma omp parallel
    {
        double own = -1e30;
#pragma omp for
        for (int j = 0; j < N; j++)
            if (u[1][j] > own)
                own = u[1][j];
        parts[omp_get_thread_num()] = own;
    }
    printf("first thread: %d\n", !!signbit(parts[0]));
    return 0;
}
