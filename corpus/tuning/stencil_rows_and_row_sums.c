/* A stencil large enough for each thread to take several rows, and inner loops that only sum: into
 * a scalar, into a private array through a callee, and into memory. The last is then called with
 * its output inside its input, where no sum may be kept in a register.
 * expect: device
 * launches: 5
 * mapping: j on x, i on y, 4 by 1 for each thread
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double smooth(int n, int m, const double *u, double *v)
{
    double most = 0.0;
#pragma omp parallel for reduction(max : most)
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < m - 1; j++) {
            if ((i + j) % 9 == 0)
                continue;
            v[i * m + j] = 0.5 * u[(i - 1) * m + j] + 0.25 * (u[(i + 1) * m + j] + u[i * m + j - 1]);
            most = fmax(most, v[i * m + j] + i);
        }
    return most;
}

static void add_moments(double x, double *moments)
{
    moments[0] += x;
    moments[1] += x * x;
}

static void describe_rows(int n, int m, const double *u, double *out)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        double moments[2] = {1.0, 2.0}, least = 3.0;
        int above = i;
        for (int j = 0; j < m; j++) {
            add_moments(u[i * m + j], moments);
            above += u[i * m + j] > 4.0;
            if (u[i * m + j] < least)
                least = u[i * m + j];
        }
        out[i] = moments[0] + 0.5 * moments[1] + above + least;
    }
}

static void add_rows(int n, int m, int length, const double *u, double *out, int pitch)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        out[i * pitch] += 1.0;
        for (int j = 0; j < length; j++)
            out[i * pitch] += 0.125 * u[i * m + j];
    }
}

int main(void)
{
    int n = 1031, m = 1027;
    double *u = malloc(sizeof(double) * n * m), *v = calloc(n * m, sizeof(double));
    double *rows = malloc(sizeof(double) * n), sum = 0.0;

    for (int i = 0; i < n * m; i++)
        u[i] = i % 17 * 0.5;
    printf("most %.6f\n", smooth(n, m, u, v));
    describe_rows(n, m, v, rows);
    add_rows(n, m, m, v, rows, 1);
    add_rows(n, m, 0, v, rows, 1);
    add_rows(n, m, 40, v, v + 20, m);
    for (int i = 0; i < n * m; i++)
        sum += (v[i] + rows[i / m]) * (i % 251 + 1);
    printf("checksum %.14e\n", sum);
    return 0;
}
