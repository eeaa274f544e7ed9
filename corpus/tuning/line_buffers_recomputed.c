/* Line buffers that a loop fills for the next one, and edge cases that are peeled off by hand. The first
 * four nests get a thread for each point. In the others a buffer holds what can no longer be computed
 * again: its source is overwritten, a factor changes, or it keeps an element of an earlier line.
 * mapping: i on x, j on y, k on z
 * mapping: i on x, j on y, k on z
 * mapping: i on x, j on y, k on z
 * mapping: i on x, j on y, k on z, 4 by 1 for each thread
 * mapping: i within a block, j on y, k on z
 * races: none
 * launches: 8
 */
#include <math.h>
#include <stdio.h>

enum { N = 19, M = 40 };

static double u[N][N][N], v[N][N][N], w[N][N][N], coarse[N][N][N], q[N][N][N][3], r[N][N][N][3];

static void residual(int n, void *from, void *known, void *into)
{
    double(*a)[n][n] = from, (*b)[n][n] = known, (*c)[n][n] = into;
#pragma omp parallel for
    for (int k = 1; k < n - 1; k++)
        for (int j = 1; j < n - 1; j++) {
            double sides[M], corners[M];
            for (int i = 0; i < n; i++) {
                sides[i] = a[k][j - 1][i] + a[k + 1][j][i];
                corners[i] = a[k - 1][j + 1][i] - sides[i];
            }
            for (int i = 1; i < n - 1; i++)
                c[k][j][i] = b[k][j][i] - sides[i - 1] + 2 * corners[i] - 3 * corners[i + 1];
        }
}

static void restrict_to(int n)
{
    double line[M];
    int i, at;
#pragma omp parallel for private(line, i, at)
    for (int k = 0; k < n; k++)
        for (int j = 0; j < n; j++) {
            for (i = 0; i <= n; i++) {
                at = 2 * i;
                line[at] = u[2 * k][2 * j][at] + u[2 * k + 1][2 * j][at];
            }
            for (i = 0; i < n; i++) {
                at = 2 * i;
                coarse[k][j][i] = line[at] - line[at + 2] / 2;
            }
        }
}

static double limited(double x) { return fmin(x, 5); }

static void fluxes(int n)
{
    int i, m;
#pragma omp parallel for private(i, m)
    for (int k = 0; k < n; k++)
        for (int j = 0; j < n; j++) {
            double flux[M][3];
            for (i = 0; i < n; i++)
                for (m = 0; m < 3; m++) flux[i][m] = limited(q[k][j][i][m]) * q[k][j][i][0];
            for (i = 1; i < n - 1; i++)
                for (m = 0; m < 3; m++) r[k][j][i][m] = flux[i + 1][m] - flux[i - 1][m];
            for (i = 1; i < n; i++) flux[i][2] = q[k][j][i][2] - q[k][j][i - 1][1];
            for (i = 1; i < n - 1; i++) r[k][j][i][1] += flux[i + 1][2] - flux[i][2];
            for (m = 0; m < 3; m++) {
                r[k][j][1][m] = r[k][j][1][m] * 2 + q[k][j][2][m];
                r[k][j][n - 1][m] -= q[k][j][n - 2][m];
            }
        }
}

static void edges(int n)
{
    int i, j;
#pragma omp parallel for private(i, j)
    for (int k = 0; k < n; k++) {
        j = 0;
        for (i = 0; i < n; i++) w[k][j][i] = u[k][j + 1][i];
        for (j = 1; j < n - 1; j++)
            for (i = 0; i < n; i++) w[k][j][i] = u[k][j + 1][i] - u[k][j - 1][i];
        j = n - 1;
        for (i = 0; i < n; i++) w[k][j][i] = -u[k][j - 1][i];
        for (j = 0; j < n; j++) {
            i = 2;
            w[k][j][i] = w[k][j][i] * 3 + u[k][j][i + 1];
        }
    }
}

static void kept(int n)
{
#pragma omp parallel for
    for (int k = 0; k < n; k++)
        for (int j = 0; j < n; j++) {
            double old[M];
            for (int i = 0; i < n; i++) old[i] = u[k][j][i];
            for (int i = 0; i < n; i++) u[k][j][i] = i;
            for (int i = 0; i < n; i++) v[k][j][i] += old[i];
        }
#pragma omp parallel for
    for (int k = 0; k < n; k++)
        for (int j = 0; j < n; j++) {
            double scaled[M], factor = k;
            for (int i = 0; i < n; i++) scaled[i] = factor * v[k][j][i];
            factor = j;
            for (int i = 0; i < n; i++) w[k][j][i] += scaled[i] * factor;
        }
#pragma omp parallel for
    for (int k = 0; k < n; k++) {
        double pair[M][2];
        for (int i = 0; i < n; i++) pair[i][0] = pair[i][1] = v[k][0][i];
        for (int j = 0; j < n; j++) {
            for (int i = 1; i < n; i++) pair[i][0] = v[k][j][i];
            for (int i = 0; i < n; i++) coarse[k][j][i] += pair[i][0] + 2 * pair[i][1];
        }
    }
}

static void show(const char *name, const double *values, int count)
{
    double sum = 0;
    for (int at = 0; at < count; at++) sum += values[at] * (at % 23 + 1);
    printf("%s %.3f\n", name, sum);
}

int main(void)
{
    for (int at = 0; at < N * N * N; at++) {
        int k = at / (N * N), j = at / N % N, i = at % N;
        u[k][j][i] = at * 7 % 13;
        v[k][j][i] = at * 5 % 11;
        for (int m = 0; m < 3; m++) q[k][j][i][m] = (at + 3 * m) % 9;
    }
    residual(N, u, v, w);
    residual(N, w, v, v);
    restrict_to(N / 2);
    fluxes(N);
    edges(N);
    kept(N);
    show("u", &u[0][0][0], N * N * N);
    show("v", &v[0][0][0], N * N * N);
    show("w", &w[0][0][0], N * N * N);
    show("coarse", &coarse[0][0][0], N * N * N);
    show("r", &r[0][0][0][0], 3 * N * N * N);
    return 0;
}
