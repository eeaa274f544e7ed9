/* A line solver that treats the far end of each line apart. The distance to that end is no pitch, and a
 * proof that took it for one would fail at the launch.
 * mapping: j on x, k on y, 8 lines at a time through shared memory
 */
#include <stdio.h>

enum { N = 21 };

static double u[N][N][N][2];
static int sizes[2] = {N - 1, N - 1};

static void solve(int last)
{
#pragma omp parallel for
    for (int k = 1; k < sizes[1]; k++) {
        double pivot[N];
        for (int j = 1; j < sizes[0]; j++) {
            pivot[0] = 1;
            u[k][j][0][0] *= 2, u[k][j][0][1] += 1;
            for (int i = 1; i <= last; i++) pivot[i] = 1 / (3 - pivot[i - 1]);
            for (int i = 1; i < last; i++) u[k][j][i][0] += pivot[i] * u[k][j][i - 1][0];
            for (int m = 0; m < 2; m++) u[k][j][last][m] += u[k][j][last - 1][m];
            for (int i = last - 1; i >= 0; i--) u[k][j][i][0] -= pivot[i] * u[k][j][i + 1][0];
        }
    }
}

int main(int count, char **words)
{
    (void)words;
    for (int at = 0; at < N * N * N; at++) u[at / N / N][at / N % N][at % N][0] = at % 7;
    sizes[0] -= count - 1;
    solve(N - count);
    printf("%.9f %.9f\n", u[1][2][0][0], u[N - 2][N - 2][N - 1][0]);
    return 0;
}
