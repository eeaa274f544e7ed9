/* A loop sets only the diagonal of a table of rows. The rest of each row must survive. */
#include <stdio.h>
#include <stdlib.h>

#define N 60

int main(void)
{
    double **a = malloc(N * sizeof *a), sum = 0.0;

    for (int i = 0; i < N; i++) {
        a[i] = malloc(N * sizeof **a);
        for (int j = 0; j < N; j++)
            a[i][j] = i + 2 * j;
    }
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        a[i][i] = -1.0;
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            sum += a[i][j] * (j % 7 + 1);
    printf("%.1f\n", sum);
    return 0;
}
