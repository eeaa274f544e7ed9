/* Nests that depend on one another within a plane each get a kernel, unless a scalar passes between them.
 * races: none
 * mapping: i on x, j on y, k on z; then i on x, j on y, k on z
 * mapping: i and j within a block, k on y
 */
#include <stdio.h>
#include <stdlib.h>

static void diffuse(int n, int *u, int *flux)
{
    int i, j;
#pragma omp parallel for private(i, j)
    for (int k = 0; k < n; k++) {
        int plane = k * n * n;
        for (j = 0; j < n - 1; j++)
            for (i = 0; i < n; i++)
                flux[plane + j * n + i] = u[plane + (j + 1) * n + i] - u[plane + j * n + i];
        for (j = 1; j < n - 1; j++)
            for (i = 0; i < n; i++)
                u[plane + j * n + i] += (flux[plane + j * n + i] - flux[plane + (j - 1) * n + i]) / 4;
    }
}

static void centre(int n, int *u)
{
#pragma omp parallel for
    for (int k = 0; k < n; k++) {
        int sum = 0;
        for (int j = 0; j < n; j++)
            for (int i = 0; i < n; i++)
                sum += u[(k * n + j) * n + i];
        for (int j = 0; j < n; j++)
            for (int i = 0; i < n; i++)
                u[(k * n + j) * n + i] -= sum / (n * n);
    }
}

int main(int count, char **words)
{
    int n = 18 + count, *u = malloc(n * n * n * sizeof(int)), *flux = calloc(n * n * n, sizeof(int));
    unsigned digest = 0;
    (void)words;
    for (int at = 0; at < n * n * n; at++)
        u[at] = at * 37 % 1009;
    diffuse(n, u, flux);
    diffuse(n, flux, flux);
    centre(n, u);
    for (int at = 0; at < n * n * n; at++)
        digest = digest * 31 + u[at] + 7 * flux[at];
    printf("%u\n", digest);
    free(u), free(flux);
    return 0;
}
