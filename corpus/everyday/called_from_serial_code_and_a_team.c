/* Serial code calls the loop, and so can the threads of a loop that stays on the CPU. Only those calls,
 * which this run does not make, have to do without the device.
 * expect: either
 * launches: 2
 */
#include <stdio.h>
#include <stdlib.h>

static void scale(double *row, int n, double factor)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        row[i] = factor * row[i] + i;
}

int main(int argc, char **argv)
{
    int n = 5000;
    double *rows = calloc(4 * n, sizeof *rows), sum = 0;

    scale(rows, 4 * n, 2);
#pragma omp parallel for
    for (int k = 0; k < 4 * (argc - 1); k++) {
        rows[k % 4 * n] += getenv(argv[1]) != NULL;
        scale(rows + k % 4 * n, n, 3);
    }
    scale(rows, 4 * n, 0.5);
    for (int i = 0; i < 4 * n; i++)
        sum += rows[i] * (i % 7);
    printf("%.1f\n", sum);
    free(rows);
    return 0;
}
