/* Components that lie a variable pitch apart in one array leave inner loops independent.
 * The last call breaks what the launcher tests for its inner loop.
 * mapping: i on x, j on y, k on z
 * mapping: x on x, y on y
 * races: none
 */
#include <stdio.h>
#include <stdlib.h>

static void curl(int first, int last, int planes, double *out, const double *in) {
    const int ni = last - first + 1, nij = ni * ni, nijk = nij * planes, base = -first - ni * first - nijk;
#define AT(c, i, j, k) (base + (i) + ni * (j) + nij * (k) + nijk * (c))
#pragma omp parallel for
    for (int k = 1; k < planes; k++)
        for (int j = first; j < last; j++)
            for (int i = first; i < last; i++) {
                out[AT(1, i, j, k)] = in[AT(1, i + 1, j, k)];
                out[AT(2, i, j, k)] += in[AT(2, i, j + 1, k)];
                out[AT(3, i, j, k)] = in[AT(3, i, j, k - 1)] - out[AT(1, i, j, k)];
            }
}

static void blend(int height, int width, int pitch, int plane, double *image) {
#pragma omp parallel for
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            image[plane + y * pitch + x] = 0.5 * image[y * pitch + x] + 1;
}

static double checksum(const double *all, int count) {
    double sum = 0;
    for (int at = 0; at < count; at++)
        sum += all[at] * (at % 13 + 1);
    return sum;
}

int main(int argc, char **argv) {
    int n = 19 + argc, count = 3 * n * n * n;
    double *in = malloc(count * sizeof *in), *out = calloc(count, sizeof *out);
    (void)argv;
    for (int at = 0; at < count; at++)
        in[at] = at % 17;
    curl(-2, n - 3, n, out, in);
    blend(n, n, n, n * n, in);
    printf("%.1f %.1f\n", checksum(out, count), checksum(in, count));
    blend(n, n, 2 * n, 3, in);
    printf("%.6f\n", checksum(in, count));
    return 0;
}
