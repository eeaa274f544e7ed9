/* Inner loops that walk with pointers, count by hand, or copy a row.
 * races: none
 * mapping: j on x, i on y
 * mapping: j on x, i on y
 * mapping: column on x, i on y
 * mapping: p on x, i on y
 * mapping: element on x, i on y
 * mapping: k on x, j on y, i on z
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void to_grey(int rows, int cols, const unsigned char *rgb, int *grey)
{
#pragma omp parallel for
    for (int i = 0; i < rows; i++) {
        const unsigned char *from = rgb + 3 * i * cols;
        int *to = grey + i * cols;
        for (int j = 0; j < cols; j++, from += 3)
            *to++ = from[0] + 2 * from[1] + from[2];
    }
}

static void mirror(int rows, int cols, const int *from, int *to)
{
    int at, j;
#pragma omp parallel for private(at, j)
    for (int i = 0; i < rows; i++) {
        at = (i + 1) * cols;
        for (j = 0; j < cols; j++)
            to[--at] = from[i * cols + j];
    }
}

static void shade(int rows, int cols, int *image)
{
#pragma omp parallel for
    for (int i = 0; i < rows; i++) {
        int column = 0;
        while (column < cols) {
            image[i * cols + column] += column;
            column++;
        }
    }
}

static void triple(int rows, int cols, int *image)
{
#pragma omp parallel for
    for (int i = 0; i < rows; i++)
        for (int *p = image + i * cols, *end = p + cols; p != end; ++p)
            *p *= 3;
}

static void flip(int rows, int cols, const int *from, int *to)
{
#pragma omp parallel for
    for (int i = 0; i < rows; i++)
        memcpy(&to[(rows - 1 - i) * cols], from + i * cols, cols * sizeof(int));
}

static void stack(int planes, int rows, int cols, int *cube)
{
#pragma omp parallel for
    for (int i = 0; i < planes; i++) {
        int *to = cube + i * rows * cols;
        for (int j = 0; j < rows; j++)
            for (int k = 0; k < cols; k++)
                *to++ += i + j * k;
    }
}

int main(int count, char **words)
{
    int rows = 20 + count, cols = 36 + count, size = rows * cols;
    unsigned char *rgb = malloc(3 * size);
    int *a = malloc(size * sizeof(int)), *b = malloc(size * sizeof(int));
    unsigned digest = 0;
    (void)words;
    for (int at = 0; at < 3 * size; at++)
        rgb[at] = at * 7 % 251;
    to_grey(rows, cols, rgb, a);
    mirror(rows, cols, a, b);
    shade(rows, cols, b);
    triple(rows, cols, b);
    flip(rows, cols, b, a);
    stack(3, rows / 3, cols, a);
    for (int at = 0; at < size; at++)
        digest = digest * 31 + a[at];
    printf("%u\n", digest);
    free(rgb), free(a), free(b);
    return 0;
}
