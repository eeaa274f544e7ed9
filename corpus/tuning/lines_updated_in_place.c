/* One array is passed as both input and output. The loop as it is written allows that, so no rewrite
 * may rest on the two lying apart.
 * launches: 2
 */
#include <stdio.h>

enum { N = 12, LONGEST = 64 };

static void residual(int n, void *of_u, void *of_v, void *of_r)
{
    double (*u)[n][n] = of_u, (*v)[n][n] = of_v, (*r)[n][n] = of_r;
    double sides[LONGEST];
#pragma omp parallel for private(sides)
    for (int z = 1; z < n - 1; z++)
        for (int y = 1; y < n - 1; y++) {
            for (int x = 0; x < n; x++)
                sides[x] = u[z][y - 1][x] + u[z + 1][y][x];
            for (int x = 1; x < n - 1; x++)
                r[z][y][x] = v[z][y][x] - sides[x - 1] - 2 * sides[x + 1];
        }
}

int main(void)
{
    static double u[N * N * N], v[N * N * N], r[N * N * N];
    for (int at = 0; at < N * N * N; at++)
        u[at] = at % 7, v[at] = at % 5;
    residual(N, u, v, r);
    residual(N, u, r, r);
    double sum = 0;
    for (int at = 0; at < N * N * N; at++)
        sum += r[at] * (at % 11);
    printf("%.1f\n", sum);
    return 0;
}
