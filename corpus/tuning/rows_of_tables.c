/* Inner loops over the rows of pointer tables. They are spread where rows lie apart, as separate
 * allocations or cut from one block, and stay serial where two slots hold one row, where rows or
 * planes overlap, and where one table is another shifted by a row.
 * expect: device
 * launches: 16
 * mapping: k on x, j on y, i on z
 */
#include <stdio.h>
#include <stdlib.h>

enum { PLANES = 5, ROWS = 300, LENGTH = 40 };

/* Rows lie `pitch` apart in one block for each plane, or are allocations if that is negative. */
static double ***new_cube(int pitch)
{
    double ***cube = malloc(PLANES * sizeof *cube);
    for (int i = 0; i < PLANES; i++) {
        double *block = malloc((ROWS + 1) * LENGTH * sizeof *block);
        cube[i] = malloc((ROWS + 1) * sizeof **cube);
        for (int j = 0; j <= ROWS; j++) {
            cube[i][j] = pitch < 0 ? malloc(LENGTH * sizeof *block) : block + j * pitch;
            for (int k = 0; k < LENGTH; k++)
                cube[i][j][k] = (i + 3 * j + 7 * k) % 11;
        }
    }
    return cube;
}

static void blend(int planes, int rows, int length, double ***to, double ***from)
{
#pragma omp parallel for
    for (int i = 0; i < planes; i++)
        for (int j = 0; j < rows; j++)
            for (int k = 0; k < length; k++)
                to[i][j][k] = 0.5 * to[i][j][k] + 0.25 * from[i][j][k] + (j * k) % 5;
}

/* Even and odd rows are sets of their own. */
static void refine(int planes, int pairs, int length, double ***u)
{
#pragma omp parallel for
    for (int i = 0; i < planes; i++)
        for (int j = 0; j < pairs; j++)
            for (int k = 0; k < length; k++) {
                u[i][2 * j][k] += 0.25 * u[i][2 * j + 1][k];
                u[i][2 * j + 1][k] = 0.5 * u[i][2 * j][k] - j % 3;
            }
}

static void report(double ***cube)
{
    double sum = 0.0;
    for (int i = 0; i < PLANES; i++)
        for (int j = 0; j <= ROWS; j++)
            for (int k = 0; k < LENGTH; k++)
                sum += cube[i][j][k] * (1 + (i + j + 2 * k) % 7);
    printf("%.12e\n", sum);
}

static void try_all(double ***cube, double ***other)
{
    blend(PLANES, ROWS, LENGTH, cube, other);
    blend(PLANES, ROWS, LENGTH, cube, cube);
    refine(PLANES, ROWS / 2, LENGTH, cube);
    report(cube);
}

int main(void)
{
    double ***separate = new_cube(-1), ***other = new_cube(LENGTH), **shifted[PLANES];
    try_all(separate, other);
    try_all(new_cube(LENGTH), other);
    try_all(new_cube(LENGTH / 2 + 1), other);
    try_all(new_cube(0), other);

    for (int i = 0; i < PLANES; i++)
        shifted[i] = separate[i] + 1;
    blend(PLANES, ROWS, LENGTH, shifted, separate);
    report(separate);

    for (int i = 0; i < PLANES; i++)
        separate[i][ROWS - 1] = separate[i][2];
    try_all(separate, other);
    return 0;
}
