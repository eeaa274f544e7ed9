/* Serial loops round worksharing loops join their kernels: lines with a shared work array, a sweep,
 * and a pipeline of flags, whose last plane leaves its records.
 * mapping: k on x, j on y
 * mapping: k on x, i on y, j by wavefronts
 */
#include <stdio.h>

enum { N = 20 };
static double u[N][N][N], v[N][N][N], line[N], weight[N][N], pair[N][N][2];
static int flag[N];

static void weigh(int k) {
#pragma omp for nowait schedule(static)
    for (int i = 1; i < N; i++)
        for (int j = 1; j < N; j++) {
            weight[i][j] = (int)v[i][j][k] % 3;
            pair[i][j][0] = k;
            pair[i][j][1] = v[i][j][k];
        }
}

static void relax(int first, int last, int k, double x[N][N][N]) {
    int i, j;
#pragma omp for nowait schedule(static)
    for (i = first; i <= last; i++) {
        if (i != first)
            while (flag[i - 1] == 0) {
#pragma omp flush
            }
        if (i != last)
            while (flag[i] == 1) {
#pragma omp flush
            }
        for (j = 1; j < N; j++)
            x[i][j][k] = (int)(x[i - 1][j][k] + 2 * x[i][j - 1][k] + x[i][j][k - 1] + weight[i][j] * pair[i][j][0]) % 101;
        if (i != first)
            flag[i - 1] = 0;
        if (i != last)
            flag[i] = 1;
    }
}

int main(void) {
    for (int at = 0; at < N * N * N; at++)
        u[at / N / N][at / N % N][at % N] = at % 13;
#pragma omp parallel
    {
        int i, j, k, below;
        for (j = 0; j < N; j++)
            for (k = 0; k < N; k++) {
#pragma omp for
                for (i = 0; i < N; i++)
                    line[i] = u[i][j][k] * 2;
#pragma omp for
                for (i = 1; i < N - 1; i++)
                    v[i][j][k] = line[i - 1] + line[i + 1];
            }
        for (i = 1; i < N; i++) {
            below = i - 1;
#pragma omp for
            for (j = 0; j < N; j++)
                for (k = 0; k < N; k++)
                    v[i][j][k] += v[below][j][k];
        }
        for (k = 1; k < N; k++) {
            weigh(k);
            relax(1, N - 1, k, u);
        }
    }
    double sum = 0;
    for (int at = 0; at < N * N * N; at++)
        sum += (u[at / N / N][at / N % N][at % N] + v[at % N][at / N % N][at / N / N]) * (at % 17);
    printf("%.1f\n", sum);
    printf("%.1f %.1f\n", pair[3][4][0], pair[N - 1][1][1]);
    return 0;
}
