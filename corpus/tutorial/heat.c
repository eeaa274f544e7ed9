#include <stdio.h>
#include <stdlib.h>

static void step(int n, const double *u, double *v)
{
#pragma omp parallel for
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            v[i*n + j] = 0.25 * (u[(i-1)*n + j] + u[(i+1)*n + j] + u[i*n + j-1] + u[i*n + j+1]);
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 256;
    double *u = calloc(n * n, sizeof *u), *v = calloc(n * n, sizeof *v);
    for (int j = 0; j < n; j++)
        u[j] = v[j] = 100;
    for (int t = 0; t < 200; t++) {
        step(n, u, v);
        double *swap = u;
        u = v;
        v = swap;
    }
    printf("%.6f\n", u[9 * n + n / 2]);
    return 0;
}
