/* A region that holds only loops becomes one data region. The matrices are larger than the part
 * in use, one loop is triangular, and one call has no iterations.
 * offload: directives
 * launches: 4
 */
#include <stdio.h>

#define MOST 40

static void update(int n, double a[MOST][MOST], double b[MOST][MOST], double *scale)
{
    int i, j;

#pragma omp parallel private(j)
    {
#pragma omp for
        for (i = 1; i < n; i++)
            for (j = 0; j < n; j++)
                b[i][j] = a[i][j] * scale[j];
#pragma omp for
        for (i = 0; i < n; i++)
            for (j = i + 1; j < n; j++)
                a[i][j] = a[i][j - 1] + b[j][i];
    }
}

int main(int argc, char **argv)
{
    static double a[MOST][MOST], b[MOST][MOST], scale[MOST];
    double sum = 0.0;

    for (int i = 0; i < MOST; i++) {
        scale[i] = 1.0 / (i + 1);
        for (int j = 0; j < MOST; j++)
            a[i][j] = b[i][j] = (i * 7 + j) % 13;
    }
    update(30 + argc, a, b, scale);
    b[5][MOST - 1] = 99.0;
    update(argc - 3, a, b, scale);
    update(9, b, a, scale);
    for (int i = 0; i < MOST; i++)
        for (int j = 0; j < MOST; j++)
            sum += (a[i][j] + 2 * b[i][j]) * (i + 3 * j);
    printf("%.12e\n", sum);
    return 0;
}
