/* A sparse product whose rows are pointers into two blocks. Lanes share each row. The host then
 * points a few rows elsewhere.
 * expect: device
 * launches: 3
 * mapping: j on lanes, i on y, long rows on warps and blocks
 */
#include <stdio.h>
#include <stdlib.h>

static void multiply(int n, const int *lengths, double **values, int **columns, const double *x,
                     double *y)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        const double *row = values[i];
        const int *at = columns[i];
        double sum = 0.0;
        for (int j = 0; j < lengths[i]; j++)
            sum += row[j] * x[at[j]];
        y[i] = sum;
    }
}

int main(void)
{
    int n = 2000, used = 0;
    double *all_values = malloc(n * 40 * sizeof(double)), **values = malloc(n * sizeof *values);
    int *all_columns = malloc(n * 40 * sizeof(int)), **columns = malloc(n * sizeof *columns);
    int *lengths = malloc(n * sizeof *lengths);
    double *x = malloc(n * sizeof *x), *y = malloc(n * sizeof *y);
    for (int i = 0; i < n; i++) {
        x[i] = i % 7;
        lengths[i] = i % 41;
        values[i] = lengths[i] ? all_values + used : NULL;
        columns[i] = all_columns + used;
        for (int j = 0; j < lengths[i]; j++, used++) {
            all_values[used] = 0.125 * ((i + j) % 5);
            all_columns[used] = (i + 17 * j) % n;
        }
    }
    multiply(n, lengths, values, columns, x, y);
    multiply(n, lengths, values, columns, y, x);
    for (int i = 5; i < n; i += 300) {
        values[i] = calloc(40, sizeof(double));
        values[i][0] = 3.0;
    }
    multiply(n, lengths, values, columns, x, y);
    double sum = 0.0;
    for (int i = 0; i < n; i++)
        sum += y[i] * (1 + i % 3);
    printf("%.12e\n", sum);
    return 0;
}
