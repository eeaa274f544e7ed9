/* A transform of a few columns at a time, whose stages are nests in a callee, with blocks that double
 * from stage to stage. The last call is stopped by a guard, whose message must appear once.
 * mapping: c and r and b within a block, plane on y
 * races: none
 * launches: 3
 */
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 128, COLUMNS = 48, PLANES = 5, PITCH = 26 };

typedef struct {
    double even, odd;
} pair;

static double field[PLANES][ROWS][COLUMNS];

static void stage(int rows, int level, int width, double from[][PITCH], double to[][PITCH])
{
    int size = 1 << level;
    pair weight;
    for (int b = 0; b < rows >> (level + 1); b++) {
        if (b % 2) {
            weight.even = 0.5;
            weight.odd = -0.25;
        } else {
            weight.even = 0.75;
            weight.odd = 0.5;
        }
        for (int r = 0; r < size; r++)
            for (int c = 0; c < width; c++) {
                double low = from[b * size + r][c], high = from[b * size + r + rows / 2][c];
                to[2 * b * size + r][c] = weight.even * (low + high);
                to[2 * b * size + r + size][c] = weight.odd * (low - high);
            }
    }
}

static void all_stages(int levels, int width, double data[][PITCH], double spare[][PITCH])
{
    if (levels < 2) {
        printf("%d levels are too few\n", levels);
        exit(0);
    }
    for (int level = 0; level < levels; level += 2) {
        stage(1 << levels, level, width, data, spare);
        if (level + 1 == levels)
            break;
        stage(1 << levels, level + 1, width, spare, data);
    }
    if (levels % 2)
        for (int r = 0; r < 1 << levels; r++)
            for (int c = 0; c < width; c++)
                data[r][c] = spare[r][c];
}

static void transform(int planes, int levels, int width)
{
#pragma omp parallel for
    for (int plane = 0; plane < planes; plane++) {
        double data[ROWS][PITCH], spare[ROWS][PITCH];
        for (int first = 0; first < COLUMNS; first += width) {
            for (int r = 0; r < 1 << levels; r++)
                for (int c = 0; c < width; c++)
                    data[r][c] = field[plane][r][first + c];
            all_stages(levels, width, data, spare);
            for (int r = 0; r < 1 << levels; r++)
                for (int c = 0; c < width; c++)
                    field[plane][r][first + c] = data[r][c];
        }
    }
}

int main(void)
{
    double *all = &field[0][0][0], sum = 0.0;

    for (int i = 0; i < PLANES * ROWS * COLUMNS; i++)
        all[i] = i * 11 % 29;
    transform(PLANES, 7, 24);
    transform(PLANES, 4, 16);
    for (int i = 0; i < PLANES * ROWS * COLUMNS; i++)
        sum += all[i] * (i % 251 + 1);
    printf("checksum %.14e\n", sum);
    transform(1, 1, 16);
    return 1;
}
