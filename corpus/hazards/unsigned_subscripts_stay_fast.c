/* Ordinary unsigned and size_t subscripts keep their exact ranges and their inner parallelism.
 * mapping: j on x, i on y
 * mapping: c on x, r on y
 * mapping: k on x, row on y
 * mapping: at on lanes, row on y, long rows on warps and blocks
 * to-device: 161000
 * to-host: 161000
 */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    unsigned n = 99 + argc, *firsts = malloc((n + 1) * sizeof *firsts);
    size_t m = n;
    /* Only the first tenth of a and b is used. */
    double *a = calloc(10 * m * m, sizeof *a), *b = calloc(10 * m * m, sizeof *b);
    double *rows = calloc(m * m, sizeof *rows), *sums = malloc(m * sizeof *sums), total = 0;
    for (unsigned i = 0; i < n * n; i++)
        a[i] = i % 17;
    for (unsigned i = 0; i <= n; i++)
        firsts[i] = i * n;
#pragma omp parallel for
    for (size_t r = 0; r < m; r++)
        for (size_t c = 0; c < m; c++)
            b[r * m + c] = c > 0 ? a[r * m + c - 1] : 0;
#pragma omp parallel for
    for (unsigned i = 0; i < n; i++)
        for (unsigned j = 0; j < n; j++) {
            if (i == 0 || j == 0)
                continue;
            b[i * n + j] += a[(i - 1) * n + j - 1];
        }
#pragma omp parallel for
    for (unsigned row = 0; row < n; row++)
        for (unsigned k = 0; k < n; k++)
            rows[firsts[row] + k] += k;
#pragma omp parallel for
    for (unsigned row = 0; row < n; row++) {
        double sum = 0;
        for (int at = firsts[row]; at < firsts[row + 1]; at++)
            sum += rows[at];
        sums[row] = sum;
    }
    for (unsigned i = 1; i < n - 1; i++)
        for (unsigned j = 0; j < n; j++)
            total += b[i * n + j] + sums[i + 1];
    printf("%.1f\n", total);
    return 0;
}
