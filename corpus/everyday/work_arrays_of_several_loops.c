/* Two loops use the same pair of work arrays for the stages of a transform. Only the lengths, which
 * lie in an allocation, show that each stage reads what the one before it wrote.
 * expect: device */
#include <stdio.h>
#include <stdlib.h>

#define ROWS 32
#define COLUMNS 16

static double grid[ROWS][COLUMNS];
static int *lengths;

static int log2_of(int n)
{
    int bits = 0;
    for (int power = 1; power < n; power *= 2)
        bits++;
    return bits;
}

static void stage(int n, int run, const double *from, double *to)
{
    for (int block = 0; block < n / 2 / run; block++)
        for (int k = 0; k < run; k++) {
            double a = from[block * run + k], b = from[block * run + k + n / 2];
            to[2 * block * run + k] = a + b;
            to[2 * block * run + k + run] = a - b;
        }
}

static void transform(int n, int stages, double *line, double *spare)
{
    for (int s = 0; s < stages; s++) {
        stage(n, 1 << s, line, spare);
        for (int i = 0; i < n; i++)
            line[i] = spare[i];
    }
}

static void along_rows(int rows, int columns, double *line, double *spare)
{
    int stages = log2_of(columns);
#pragma omp for
    for (int r = 0; r < rows; r++) {
        for (int c = 0; c < columns; c++)
            line[c] = grid[r][c];
        transform(columns, stages, line, spare);
        for (int c = 0; c < columns; c++)
            grid[r][c] = line[c];
    }
}

static void along_columns(int rows, int columns, double *line, double *spare)
{
    int stages = log2_of(rows);
#pragma omp for
    for (int c = 0; c < columns; c++) {
        for (int r = 0; r < rows; r++)
            line[r] = grid[r][c];
        transform(rows, stages, line, spare);
        for (int r = 0; r < rows; r++)
            grid[r][c] = line[r];
    }
}

static void both_ways(void)
{
    double line[ROWS], spare[ROWS];
    along_rows(lengths[0], lengths[1], line, spare);
    along_columns(lengths[0], lengths[1], line, spare);
}

int main(void)
{
    lengths = malloc(2 * sizeof *lengths);
    lengths[0] = ROWS;
    lengths[1] = COLUMNS;
    for (int r = 0; r < ROWS; r++)
        for (int c = 0; c < COLUMNS; c++)
            grid[r][c] = (r * 7 + c * c) % 11;
#pragma omp parallel
    both_ways();
    for (int r = 0; r < ROWS; r += 5)
        printf("%g %g\n", grid[r][r % COLUMNS], grid[r][3]);
    free(lengths);
    return 0;
}
