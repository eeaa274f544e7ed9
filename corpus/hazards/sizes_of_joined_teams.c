/* Loops that might be joined into one kernel each see the size of their own team. */
#include <omp.h>
#include <stdio.h>

enum { N = 80, ROWS = 64 };
static int a[ROWS][N], b[N], c[N];

int main(void) {
    for (int row = 0; row < ROWS; row++) {
#pragma omp parallel for num_threads(3)
        for (int i = 0; i < N; i++)
            a[row][i] = i + row * omp_get_num_threads();
    }
    for (int step = 0; step < 135; step++) {
#pragma omp parallel for num_threads(3)
        for (int i = 0; i < N; i++)
            b[i] = i + omp_get_num_threads();
#pragma omp parallel for num_threads(2)
        for (int i = 0; i < N; i++)
            c[i] += b[i] * omp_get_num_threads();
    }
    printf("%d %d\n", a[ROWS - 1][5], c[5]);
    return 0;
}
