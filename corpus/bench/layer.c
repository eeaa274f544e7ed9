/* Passes a picture of eight channels through one 3 by 3 convolution layer again and again.
 * tolerance: 1e-4
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define C 8
static float weight[C][C][3][3];

static void layer(int h, int w, const float *in, float *out)
{
#pragma omp parallel for collapse(2)
    for (int o = 0; o < C; o++)
        for (int y = 1; y < h - 1; y++)
            for (int x = 1; x < w - 1; x++) {
                float s = 0.01f;
                for (int c = 0; c < C; c++)
                    for (int dy = 0; dy < 3; dy++)
                        for (int dx = 0; dx < 3; dx++)
                            s += weight[o][c][dy][dx] * in[(c * h + y + dy - 1) * w + x + dx - 1];
                out[(o * h + y) * w + x] = s > 0.0f ? s : 0.0f;
            }
}

int main(int argc, char **argv)
{
    int small = argc > 1 && strcmp(argv[1], "small") == 0;
    int h = small ? 45 : 1080, w = small ? 70 : 1280, rounds = small ? 2 : 300, size = C * h * w;
    float *a = malloc(size * sizeof(float)), *b = calloc(size, sizeof(float));
    double sum = 0.0;

    for (int k = 0; k < C * C * 9; k++)
        weight[k / 72][k / 9 % C][k / 3 % 3][k % 3] = (k * 37 % 23 - 4) / 540.0f;
    for (int k = 0; k < size; k++)
        a[k] = k % 101 / 100.0f;
    double t0 = omp_get_wtime();
    for (int round = 0; round < rounds; round++) {
        layer(h, w, a, b);
        layer(h, w, b, a);
    }
    for (int k = 0; k < size; k += 7)
        sum += a[k] * (1 + k % 61);
    double t1 = omp_get_wtime();
    printf("sum %.9e\n", sum);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
    return 0;
}
