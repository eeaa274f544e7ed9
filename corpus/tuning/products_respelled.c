/* A matrix product gets tiles however it is spelled.
 * mapping: j on x, i on y, 4 by 4 for each thread
 * mapping: j on x, i on y, 8 by 8 for each thread
 * mapping: at_column on x, at_row on y, 8 by 8 for each thread
 */
#include <stdio.h>
#include <stdlib.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))

static double dot(int n, const double *a, const double *b, int stride) {
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += a[i] * b[i * stride];
    return sum;
}

static void report(const char *name, int count, const double *values) {
    double sum = 0;
    for (int at = 0; at < count; at++)
        sum += values[at] * (at % 61 + 1);
    printf("%s %.1f\n", name, sum);
}

int main(int argc, char **argv) {
    int n = 402 + argc, depth = 20 + argc, tile = 23 + argc, cells = n * n;
    double *a = malloc(cells * sizeof *a), *b = malloc(cells * sizeof *b);
    double *c = calloc(cells, sizeof *c), *d = calloc(cells, sizeof *d);
    char *wanted = malloc(cells);
    for (int at = 0; at < cells; at++) {
        a[at] = at % 7;
        b[at] = at % 5 - 1;
        wanted[at] = at % 3 == 0;
    }

#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) {
            double sum = 0;
            for (int k = 0; k < depth; k++)
                sum += a[i * n + k] * a[j * n + k];
            c[i * n + j] = sum;
        }
    report("triangular", cells, c);

#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double sum = -1;
            if (wanted[i * n + j])
                for (int k = 0; k < depth; k++)
                    sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
    report("masked", cells, c);

#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            if (!wanted[j * n + i])
                continue;
            for (int k = 0; k < depth; k++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
        }
    report("skipped", cells, c);

#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double ab = 0, aa = 0, bb = 0;
            for (int k = 0; k < depth; k++) {
                double x = a[i * n + k], y = b[k * n + j];
                ab += x * y;
                aa += x * x;
                bb += y * y;
            }
            d[i * n + j] = ab * 3 + aa - bb;
        }
    report("three sums", cells, d);

#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            c[i * n + j] = 2 * dot(depth, a + i * n, b + j, n) + c[i * n + j];
    report("dot", cells, c);

#pragma omp parallel for
    for (int at = 0; at < cells; at++) {
        int i = at / n, j = at % n;
        d[at] = 0;
        for (int k = 0; k < depth; k++)
            d[at] += a[i * n + k] * b[k * n + j];
    }
    report("flat", cells, d);

#pragma omp parallel for collapse(2)
    for (int ii = 0; ii < n; ii += tile)
        for (int jj = 0; jj < n; jj += tile)
            for (int kk = 0; kk < depth; kk += 8)
                for (int i = ii; i < MIN(ii + tile, n); i++)
                    for (int j = jj; j < MIN(jj + tile, n); j++) {
                        double sum = c[i * n + j];
                        for (int k = kk; k < MIN(kk + 8, depth); k++)
                            sum += a[i * n + k] * b[k * n + j];
                        c[i * n + j] = sum;
                    }
    report("tiled", cells, c);

#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = i; k < depth; k++)
                d[i * n + j] -= a[i * n + k] * b[k * n + j];
    report("uneven", cells, d);
    return 0;
}
