/* Each row starts where the last one ends, by lengths that could be negative for all that the text says.
 * The loops read a row from its first element on, so its pointer lies inside the allocation.
 * launches: 2
 */
#include <stdio.h>
#include <stdlib.h>

#define ROWS 200

int main(void)
{
    int *length = malloc(ROWS * sizeof *length), most;
    long *cells = malloc(ROWS * 9 * sizeof *cells), **row = malloc((ROWS + 1) * sizeof *row);
    long total = 0, squares = 0;

    sscanf("9", "%d", &most);
    row[0] = cells;
    for (int i = 0; i < ROWS; i++) {
        length[i] = i % most;
        row[i + 1] = row[i] + length[i];
        for (int j = 0; j < length[i]; j++)
            row[i][j] = i + j;
    }
#pragma omp parallel for reduction(+ : total)
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < length[i]; j++)
            total += row[i][j];
#pragma omp parallel for reduction(+ : squares)
    for (int i = 0; i < ROWS; i++)
        for (const long *cell = row[i]; cell != row[i + 1]; ++cell)
            squares += *cell * *cell;
    printf("%ld %ld\n", total, squares);
    return 0;
}
