/* Inner loops are spread although they raise a flag, print, or stand in a callee that may return early.
 * mapping: j on x, i on y
 * mapping: k on x, j on y, i on z
 * mapping: j on lanes, i on y
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static int copy_changes(int n, const double *from, double *to)
{
    int has_changed = 0;
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            if (to[i * n + j] != from[i * n + j])
                has_changed = 1;
            to[i * n + j] = from[i * n + j];
        }
    return has_changed;
}

/* Only one plane has values to report, so that the original prints in one order. */
static void take_roots(int n, double *cube)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = n - 1; j >= 1; j--)
            for (int k = 2; k < n; k++) {
                double *at = &cube[(i * n + j) * n + k];
                if (*at < 0)
                    printf("negative at %d %d %d\n", i, j, k);
                *at = sqrt(fabs(*at));
            }
}

static double length(int n, const double *x)
{
    double sum = 0;
    if (n <= 0)
        return -1;
    for (int j = 0; j < n; j++)
        sum += x[j] * x[j];
    return sqrt(sum);
}

static void measure_rows(int n, int columns, const double *a, double *lengths)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        lengths[i] = length(columns, a + i * n);
}

int main(int count, char **words)
{
    int n = 18 + count;
    double *cube = malloc(n * n * n * sizeof(double)), *plane = calloc(n * n, sizeof(double));
    (void)words;
    for (int at = 0; at < n * n * n; at++)
        cube[at] = at / (n * n) == 3 && at % 23 == 0 ? -4 : at % 9;
    take_roots(n, cube);
    for (int round = 0; round < 2; round++) {
        printf("%d\n", copy_changes(n, cube, plane));
        measure_rows(n, round * n, plane, cube + n * n);
        printf("%.6f\n", cube[n * n + 5]);
    }
    free(cube), free(plane);
    return 0;
}
