/* Products whose operands pass through shared memory: with the summing loop around the columns,
 * with rows named beforehand, with both operands along the depth, with wide counters, and large
 * enough for the biggest block. No size is a multiple of a block or a slice. The last two loops
 * pass a value from step to step, or out of the sum.
 * expect: device
 * launches: 7
 * mapping: j on x, i on y, 8 by 8 for each thread
 * mapping: q on x, p on y, 4 by 4 for each thread
 * mapping: column on x, row on y, 4 by 4 for each thread
 * mapping: s on x, r on y, 4 by 4 for each thread
 * offload: runtime
 */
#include <stdio.h>
#include <stdlib.h>

static void depth_in_the_middle(int n, int m, int d, const double *a, const double *b, double *c)
{
    int i, j, k;
#pragma omp parallel for private(j, k)
    for (i = 0; i < n; i++) {
        double *out = c + i * m;
        for (j = 0; j < m; j++)
            out[j] *= 0.5;
        for (k = 1; k <= d - 1; k++) {
            double factor = a[i * d + k];
            for (j = 0; j < m; j++)
                out[j] += factor * b[k * m + j];
        }
        for (j = 0; j < m; j++)
            out[j] += i - j;
    }
}

static void distances(size_t n, size_t m, size_t d, const double *a, const double *b, double *c)
{
#pragma omp parallel for
    for (size_t i = 3; i < n; i++) {
        const double *mine = a + i * d;
        for (size_t j = 0; j < m; j++) {
            const double *other = &b[j * d];
            double sum = c[i * m + j];
            for (size_t k = 0; k < d; k++)
                sum += (mine[k] - other[k]) * (mine[k] - other[k]);
            c[i * m + j] = sum;
        }
    }
}

static void two_sums(int n, int m, int d, const double *a, const double *b, double *c)
{
#pragma omp parallel for
    for (int p = 0; p < n; p++)
        for (int q = 0; q < m; q++) {
            double plain = 0, crossed = 1;
            for (int k = 0; k < d; k++) {
                plain += a[p * d + k] * b[k * m + q];
                if (k < q)
                    crossed += a[k * n + p] + b[q * d + k];
            }
            c[p * m + q] -= plain - 2 * crossed;
        }
}

static void with_memory(int n, int m, int d, const double *a, const double *b, double *c)
{
#pragma omp parallel for
    for (int row = 0; row < n; row++)
        for (int column = 0; column < m; column++) {
            double last = 1;
            for (int k = 0; k < d; k++) {
                c[row * m + column] += last * a[row * d + k];
                last = b[k * m + column];
            }
        }
}

static void with_a_leftover(int n, int m, int d, const double *a, const double *b, double *c)
{
#pragma omp parallel for
    for (int r = 0; r < n; r++)
        for (int s = 0; s < m; s++) {
            double term = 0;
            for (int k = 0; k < d; k++) {
                term = a[r * d + k] * b[k * m + s];
                c[r * m + s] += term;
            }
            c[r * m + s] += term;
        }
}

int main(void)
{
    int n = 1031, m = 1013, d = 19;
    double *a = malloc(sizeof(double) * n * d), *b = malloc(sizeof(double) * d * m);
    double *c = malloc(sizeof(double) * n * m), sum = 0.0;

    for (int i = 0; i < n * d; i++) a[i] = i % 13;
    for (int i = 0; i < d * m; i++) b[i] = i % 7 - 2;
    for (int i = 0; i < n * m; i++) c[i] = i % 11;
    depth_in_the_middle(n, m, d, a, b, c);
    depth_in_the_middle(431, 397, d, a, b, c);
    depth_in_the_middle(431, 397, 1, a, b, c);
    distances(431, 397, d, a, b, c);
    two_sums(431, 397, d, a, b, c);
    with_memory(431, 397, d, a, b, c);
    with_a_leftover(431, 397, d, a, b, c);
    for (int i = 0; i < n * m; i++)
        sum += c[i] * (i % 251 + 1);
    printf("checksum %.14e\n", sum);
    return 0;
}
