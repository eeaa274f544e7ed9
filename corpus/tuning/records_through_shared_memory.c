/* Each iteration has a record of its own: a struct that is written only in part and under a
 * condition, a flat one that is updated in place, one that a callee reads, and blocks in a box.
 * A table that every iteration reads lies in shared memory too. The last call has one array for
 * both pointers, and so takes the plain kernel.
 * expect: device
 * launches: 5
 * mapping: i on x, cells through shared memory
 * mapping: i on x, out and in through shared memory
 * mapping: k on x, j on y, blocks through shared memory
 */
#include <stdio.h>
#include <stdlib.h>

enum { N = 1003, WIDTH = 6, ROWS = 7, COLUMNS = 45, CENTRES = 12 };

typedef struct {
    float mass, speed[3], age, spare;
    float heat;
} Cell;

static void in_part(int n, Cell *cells)
{
#pragma omp parallel for
    for (int i = 2; i < n; i++) {
        if (i % 5 == 0)
            continue;
        cells[i].mass = cells[i].age = i;
        for (int axis = 0; axis < 3; axis++)
            if ((i + axis) % 2)
                cells[i].speed[axis] = axis - i;
        cells[i].heat = 0.5f;
    }
}

static double distance(const double *point, const double *centre)
{
    double sum = 0;
    for (int d = 0; d < WIDTH; d++)
        sum += (point[d] - centre[d]) * (point[d] - centre[d]);
    return sum;
}

static double flat(int n, double *out, const double *in, const double *centres)
{
    double total = 0;
#pragma omp parallel for reduction(+:total)
    for (int i = 0; i <= n - 1; i++) {
        int at = i * WIDTH;
        for (int d = 1; d <= WIDTH; d++)
            out[at + d - 1] += d;
        for (int c = 0; c < CENTRES; c++)
            total += distance(in + at, centres + c * WIDTH);
    }
    return total;
}

static double blocks[ROWS][COLUMNS][2][5][5];

int main(void)
{
    Cell *cells = malloc(N * sizeof *cells);
    double *a = malloc(sizeof(double) * N * WIDTH), *b = malloc(sizeof(double) * N * WIDTH);
    double centres[CENTRES * WIDTH], sum = 0;

    for (int i = 0; i < N; i++) cells[i] = (Cell){1, {2, 3, 4}, 5, 6, 7};
    for (int i = 0; i < N * WIDTH; i++) a[i] = i % 13, b[i] = i % 7;
    for (int i = 0; i < CENTRES * WIDTH; i++) centres[i] = i % 5;

    in_part(N - 1, cells);
    printf("%.1f\n", flat(N, a, b, centres));
    printf("%.1f\n", flat(5, b, a, centres));
#pragma omp parallel for
    for (int j = 1; j < ROWS; j++)
        for (int k = 1; k < COLUMNS - 1; k++)
            for (int r = 0; r < 5; r++)
                for (int c = 0; c < 5; c++) {
                    blocks[j][k][0][r][c] = a[j * COLUMNS + k] + r;
                    blocks[j][k][1][c][r] = j - k * c;
                }
    printf("%.1f\n", flat(N, a, a, centres));

    for (int i = 0; i < N * 7; i++) sum += ((float *)cells)[i] * (i % 251 + 1);
    for (int i = 0; i < N * WIDTH; i++) sum += (a[i] + 2 * b[i]) * (i % 241 + 1);
    for (int i = 0; i < ROWS * COLUMNS * 50; i++) sum += ((double *)blocks)[i] * (i % 239 + 1);
    printf("checksum %.14e\n", sum);
    return 0;
}
