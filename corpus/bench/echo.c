/* Smooths an image with a recursive filter, forwards and backwards along rows and then along columns.
 * tolerance: 1e-5
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_SIDE 4096

static void smooth(float *line, int n, int stride)
{
    float ahead[MAX_SIDE], state = line[0];
    int i;

    for (i = 0; i < n; i++)
        ahead[i] = state = 0.75f * line[i * stride] + 0.25f * state;
    for (i = n - 1; i >= 0; i--)
        line[i * stride] = state = 0.75f * ahead[i] + 0.25f * state;
}

int main(int argc, char **argv)
{
    int small = argc > 1 && strcmp(argv[1], "small") == 0;
    int side = small ? 70 : 512, images = small ? 3 : 96, rounds = small ? 2 : 150, m, i, round;
    long size = (long)images * side * side, at;
    float *pixel = malloc(size * sizeof(float));
    double t0, t1, sum = 0.0;

    for (at = 0; at < size; at++)
        pixel[at] = at % 97 + at / 4001 % 31;
    t0 = omp_get_wtime();
    for (round = 0; round < rounds; round++) {
#pragma omp parallel for collapse(2)
        for (m = 0; m < images; m++)
            for (i = 0; i < side; i++)
                smooth(pixel + (m * side + i) * side, side, 1);
#pragma omp parallel for collapse(2)
        for (m = 0; m < images; m++)
            for (i = 0; i < side; i++)
                smooth(pixel + m * side * side + i, side, side);
    }
    for (at = 0; at < size; at += 7)
        sum += pixel[at] * (1 + at % 61);
    t1 = omp_get_wtime();
    printf("sum %.9e\n", sum);
    fprintf(stderr, "seconds: %.6f\n", t1 - t0);
    return 0;
}
