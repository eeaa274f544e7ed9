/* Arrays that start at 1, as Numerical Recipes makes them, with subscripts that data chooses. */
#include <stdio.h>
#include <stdlib.h>

enum { N = 301, SPARE = 1 };

static double *vector(int low, int high) { return (double *)malloc((high - low + 1) * sizeof(double)) - low; }

static double *padded(int low, int high) {
    double *block = malloc((high - low + 1 + SPARE) * sizeof(double));
    return block - low + SPARE;
}

int main(void) {
    double *out = vector(1, N), *a = vector(1, N), *b = padded(1, N);
    int *order = (int *)malloc(N * sizeof(int)) - 1;
    for (int i = 1; i <= N; i++)
        a[i] = i, b[i] = 1000 - 3 * i, order[i] = 1 + i * 5 % N;
#pragma omp parallel for
    for (int i = 1; i <= N; i++)
        out[i] = a[order[i]] * b[order[N + 1 - i]];
    double sum = 0;
    for (int i = 1; i <= N; i++)
        sum += i * out[i];
    printf("%.0f\n", sum);
    return 0;
}
