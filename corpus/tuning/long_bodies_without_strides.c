/* A long body gets a thread for each iteration, whatever its counters are and wherever they start.
 * mapping: j on x, i on y
 * races: none
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double wave(double x)
{
    return sin(x) * exp(-x / 50) + log(2 + x) / sqrt(1 + x);
}

int main(int argc, char **argv)
{
    int rows = 6 + argc, width = 300 + argc, j;
    size_t all = (size_t)rows * width;
    double *a = calloc(all, sizeof *a), total = 0;

    (void)argv;
#pragma omp parallel for private(j)
    for (int i = -2; i <= rows - 3; i++)
        for (j = argc + 4; j < width; j++) {
            if (j % 7 == 3)
                continue;
            a[(i + 2) * width + j] = wave(i + j);
        }
#pragma omp parallel for
    for (size_t at = 3; at < all; at++)
        a[at] += wave(at % 40);
    for (size_t at = 0; at < all; at++)
        total += a[at] * (1 + at % 61);
    printf("%.10e\n", total);
    return 0;
}
