/* Loops that were tiled by hand, whose tests name both the tile's end and the array's.
 * launches: 4
 * mapping: j on x, i on y, in blocks of 8 by 32
 * mapping: j on x, i on y, 8 by 8 for each thread
 */
#include <stdio.h>
#include <stdlib.h>

#define TILE 32

static void transpose(int rows, int cols, const double *from, double *to)
{
#pragma omp parallel for
    for (int ii = 0; ii < rows; ii += TILE)
        for (int jj = 0; jj < cols; jj += TILE)
            for (int i = ii; i < ii + TILE && i < rows; i++)
                for (int j = jj; j < cols && jj + TILE > j; j++)
                    to[j * rows + i] = from[i * cols + j];
}

static void multiply(int n, int depth, const double *a, const double *b, double *c)
{
#pragma omp parallel for
    for (int ii = 0; ii < n; ii += TILE)
        for (int kk = 0; kk < depth; kk += TILE)
            for (int jj = 0; jj < n; jj += TILE)
                for (int i = ii; i < ii + TILE && i < n; i++)
                    for (int k = kk; k < kk + TILE && k < depth; k++)
                        for (int j = jj; j < jj + TILE && j < n; j++)
                            c[i * n + j] += a[i * depth + k] * b[k * n + j];
}

/* Downwards, the larger bound ends the loop. */
static void scale_bands(int n, int width, double *c)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = i; j >= 0 && j >= i - width; j--)
            c[i * n + j] *= 1 + j % 3;
}

/* The second bound moves with the loop, and the third exists only where the first holds. */
static void mark_prefixes(int n, const int *ends, double *c)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        int left = n;
        for (int j = 0; j < i && j < left; j++)
            c[i * n + j] += left--;
        for (int j = 0; j < i - n && j < ends[i]; j++)
            c[i * n + j] = 0;
    }
}

int main(void)
{
    int n = 101, depth = 70;
    double *a = malloc(sizeof *a * n * depth), *b = malloc(sizeof *b * n * depth);
    double *c = calloc(n * n, sizeof *c), sum = 0;
    int *ends = calloc(n, sizeof *ends);
    for (int i = 0; i < n * depth; i++)
        a[i] = i % 17 - 5;

    transpose(n, depth, a, b);
    multiply(n, depth, a, b, c);
    scale_bands(n, 40, c);
    mark_prefixes(n, ends, c);

    for (int i = 0; i < n * n; i++)
        sum += c[i] * (1 + i % 29);
    printf("%.12e\n", sum);
    return 0;
}
