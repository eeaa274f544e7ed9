/* A few long sums are cut into slices: the columns of a tall matrix, and two long rows. A row that
 * first changes what it sums is not.
 * mapping: k on lanes, j on y
 * races: none
 */
#include <stdio.h>
#include <stdlib.h>

static void columns(int rows, int width, const double *a, const double *weight, double *mean, double *top)
{
#pragma omp parallel for
    for (int j = 1; j <= width; j++) {
        double scale = 0.5 * j, scaled = -1.0;
        mean[j] = 5.0;
        for (int k = 0; k <= rows; k++) {
            scaled += a[k * (width + 1) + j] * scale;
            mean[j] += weight[k] * a[k * (width + 1) + j];
        }
        top[j] = scaled + scale;
    }
}

static void moments(int count, int length, const int *a, long *result)
{
#pragma omp parallel for
    for (int i = 0; i < count; i++) {
        long power[2] = {i, 7};
        for (int k = 3; k < length; k++) {
            if (k % 5 == i)
                continue;
            power[0] += a[i * length + k];
            power[1] += a[i * length + k] * (k % 3);
        }
        result[i] = power[0] * 3 + power[1];
    }
}

static void marked(int count, int length, int *a, long *result)
{
#pragma omp parallel for
    for (int i = 0; i < count; i++) {
        long sum = 0;
        a[i * length] = 1000 + i;
        for (int k = 0; k < length; k++)
            sum += a[i * length + k];
        result[i] += sum;
    }
}

int main(int argc, char **argv)
{
    int rows = 4200 + argc, width = 2 + argc, count = 1 + argc, length = 33000 + argc;
    double *a = malloc((rows + 1) * (width + 1) * sizeof *a), *weight = malloc((rows + 1) * sizeof *weight);
    double *mean = calloc(width + 1, sizeof *mean), *top = calloc(width + 1, sizeof *top);
    int *numbers = malloc(count * length * sizeof *numbers);
    long *result = malloc(count * sizeof *result);

    (void)argv;
    for (int k = 0; k < (rows + 1) * (width + 1); k++)
        a[k] = k * 31 % 9973;
    for (int k = 0; k <= rows; k++)
        weight[k] = k % 7 * 0.25;
    for (int k = 0; k < count * length; k++)
        numbers[k] = k % 101;
    columns(rows, width, a, weight, mean, top);
    moments(count, length, numbers, result);
    marked(count, length, numbers, result);
    for (int j = 0; j <= width; j++)
        printf("%.3f %.3f\n", mean[j], top[j]);
    for (int i = 0; i < count; i++)
        printf("%ld\n", result[i]);
    return 0;
}
