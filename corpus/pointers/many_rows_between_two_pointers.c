/* Each row of a sparse matrix lies between two pointers of a long table. The first and the last
 * rows are empty, so pointers also lie at both ends of the array.
 * launches: 3
 */
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 20000 };

int main(void)
{
    long *degree = malloc(ROWS * sizeof *degree), total = 0;
    int **start = malloc((ROWS + 1) * sizeof *start);
    for (int row = 0; row < ROWS; row++)
        total += degree[row] = row < 2 || row > ROWS - 3 ? 0 : row % 5;
    int *columns = malloc(total * sizeof *columns);
    for (long at = 0; at < total; at++)
        columns[at] = at % 11;
    start[0] = columns;
    for (int row = 0; row < ROWS; row++)
        start[row + 1] = start[row] + degree[row];

    for (int step = 0; step < 3; step++) {
#pragma omp parallel for
        for (int row = 0; row < ROWS; row++) {
            degree[row] += start[row + 1] - start[row];
            for (int *column = start[row]; column != start[row + 1]; column++)
                degree[row] += *column;
        }
        columns[step] += 100;
    }
    long sum = 0;
    for (int row = 0; row < ROWS; row++)
        sum += degree[row] * (row % 3 + 1);
    printf("%ld\n", sum);
    return 0;
}
