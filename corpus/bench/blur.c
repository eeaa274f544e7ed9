/* Filters an image many times with a 7 by 7 table of weights that is computed at
 * run time. Pixels outside the image count as zero.
 * tolerance: 1e-5
 */
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define R 3

static float weight[2 * R + 1][2 * R + 1];

static void filter(int height, int width, const float *in, float *out)
{
#pragma omp parallel for
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            float sum = 0.0f;
            for (int dy = -R; dy <= R; dy++)
                for (int dx = -R; dx <= R; dx++) {
                    int row = y + dy, column = x + dx;
                    if (row >= 0 && row < height && column >= 0 && column < width)
                        sum += weight[dy + R][dx + R] * in[row * width + column];
                }
            out[y * width + x] = sum;
        }
}

int main(int argc, char **argv)
{
    int small = argc > 1 && strcmp(argv[1], "small") == 0;
    int height = small ? 131 : 3000, width = small ? 203 : 4000, steps = small ? 4 : 1200;
    float *a = malloc(sizeof(float) * height * width), *b = malloc(sizeof(float) * height * width), total = 0.0f;
    double t0, t1, sum = 0.0;

    for (int k = 0; k < 49; k++)
        total += weight[k / 7][k % 7] = 1.0f / (1 + abs(k / 7 - R) + 2 * abs(k % 7 - R) + k % 3);
    for (int k = 0; k < 49; k++)
        weight[k / 7][k % 7] /= total;
    for (int i = 0; i < height * width; i++)
        a[i] = b[i] = (i / width / 37 + i % width / 53) % 11;

    t0 = omp_get_wtime();
    for (int step = 0; step < steps; step += 2) {
        filter(height, width, a, b);
        filter(height, width, b, a);
    }
    for (int i = 0; i < height * width; i += 7)
        sum += a[i] * (1 + i % 61);
    t1 = omp_get_wtime();

    printf("sum %.9e\n", sum);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
    return 0;
}
