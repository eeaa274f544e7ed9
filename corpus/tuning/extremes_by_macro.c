/* `m = MAX(m, x)` forgets all that came before a NaN, and keeps the last of two zeros. Threads share such a
 * loop, and run it again where that shows. Two short loops over a small matrix are spread too.
 * races: none
 * mapping: j on lanes, i on y
 * mapping: j within a block, i on y
 * mapping: c on x, r on y, i on z
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX(a, b) ((a) > (b) ? (a) : (b))

int main(int count, char **words)
{
    int rows = 5 + count, n = 70 + count;
    double *a = malloc(rows * n * sizeof(double)), most[6], sums[6], squares[6 * 16], total = 0;
    (void)words;
    for (int at = 0; at < rows * n; at++)
        a[at] = at < 4 * n ? at * 37 % 101 - at % n : at % 3 ? -1.0 : at % 2 ? 0.0 : -0.0;
    a[n + 40] = a[3 * n - 1] = a[3 * n] = NAN;
#pragma omp parallel for
    for (int i = 0; i < rows; i++) {
        double m = a[i * n], sum = 1;
        for (int j = 1; j < n; j++) {
            m = MAX(m, a[i * n + j]);
            m = MAX(m, a[i * n + j] - 2);
            sum += j;
        }
        most[i] = m, sums[i] = sum;
    }
    for (int i = 0; i < rows; i++)
        printf("%g %g\n", most[i], sums[i]);
#pragma omp parallel for
    for (int i = 0; i < rows; i++) {
        double *row = a + i * n, m = row[0];
        for (int j = 1; j < n; j++)
            m = MAX(m, row[j]);
        most[i] = m;
        for (int j = 0; j < n; j++)
            row[j] = isnan(row[j] - m) ? 1 : row[j] - m;
    }
#pragma omp parallel for
    for (int i = 0; i < rows; i++)
        for (int r = 0; r < 4; r++)
            for (int c = 0; c < 4; c++) {
                double sum = 0;
                for (int k = 0; k < 4; k++)
                    sum += a[i * 16 + r * 4 + k] * a[i * 16 + k * 4 + c];
                squares[i * 16 + r * 4 + c] = sum;
            }
    for (int at = 0; at < rows * n; at++)
        total += (at % 7 + 1) * (a[at] + squares[at % 96]);
    for (int i = 0; i < rows; i++)
        printf("%g\n", most[i]);
    printf("%.0f\n", total);
    return 0;
}
