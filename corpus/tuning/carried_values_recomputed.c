/* Inner loops that carry a value over from the previous point. The last four must keep their order.
 * races: none
 * mapping: j on x, i on y
 * mapping: j on x, i on y
 * mapping: i on x, 8 lines at a time through shared memory
 * mapping: i on x, 8 lines at a time through shared memory
 * mapping: i on x, 8 lines at a time through shared memory
 * mapping: i on x, 8 lines at a time through shared memory
 */
#include <stdio.h>
#include <stdlib.h>

static double flux(double a, double b) { return 0.5 * (a + b) - 0.25 * (b - a); }

static void advect(int n, int m, const double *u, double *v)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        double left = i;
        for (int j = 0; j < m - 1; j++) {
            double right = flux(u[i * n + j], u[i * n + j + 1]);
            v[i * n + j] = u[i * n + j] - 0.25 * (right - left);
            left = right;
        }
    }
}

static void smooth_backwards(int n, const double *u, double *v)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        double behind = 1, here = 2;
        for (int j = n - 1; j > 0; j--) {
            float ahead = u[i * n + j - 1] / 3;
            v[i * n + j] += behind + 2 * here + ahead;
            behind = here;
            here = ahead;
        }
    }
}

static void differences_in_place(int n, const double *from, double *to)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        double left = 0;
        for (int j = 0; j < n; j++) {
            double here = from[i * n + j];
            to[i * n + j] = here - left / 2;
            left = here;
        }
    }
}

static void in_order(int n, const double *u, double *v)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        double left = 0;
        for (int j = 1; j < n; j++) {
            v[i * n + j] += left;
            left = u[i * n + j];
        }
        v[i * n] = left;
    }
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        double left = 0;
        for (int j = 0; j < n; j++) {
            v[i * n + j] += left;
            if (u[i * n + j] > 3)
                left = u[i * n + j];
        }
    }
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        double left = 0;
        for (int j = 0; j < n; j++) {
            v[i * n + j] += left;
            if (u[i * n + j] < 2)
                continue;
            left = u[i * n + j];
        }
    }
}

int main(int count, char **words)
{
    int n = 18 + count;
    double *u = malloc(n * n * sizeof(double)), *v = calloc(n * n, sizeof(double)), sum = 0;
    (void)words;
    for (int at = 0; at < n * n; at++)
        u[at] = at * at % 13;
    advect(n, n, u, v);
    advect(n, n, v, u);
    advect(n, count, u, v);
    smooth_backwards(n, u, v);
    differences_in_place(n, v, v);
    in_order(n, u, v);
    for (int at = 0; at < n * n; at++)
        sum += (at % 13 + 1) * v[at];
    printf("%.9e\n", sum);
    free(u), free(v);
    return 0;
}
