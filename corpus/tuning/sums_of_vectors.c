/* Inner loops that sum the members of a struct, with counters of type `size_t`.
 * races: none
 * mapping: j on lanes, i on y, bodies through shared memory
 */
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    double x, y, z;
} Vector;

static void add(Vector *sum, double x, double y)
{
    sum->x += x;
    sum->y -= y;
}

int main(int count, char **words)
{
    size_t rows = 2050, columns = 259 + count;
    Vector *bodies = malloc(columns * sizeof(Vector)), *pulls = malloc(rows * sizeof(Vector));
    double total = 0;
    (void)words;
    for (size_t j = 0; j < columns; j++)
        bodies[j] = (Vector){j % 7, j % 11, 0};
#pragma omp parallel for
    for (size_t i = 0; i < rows; i++) {
        Vector pull = {1, 2, i};
        for (size_t j = 0; j < columns; j++)
            add(&pull, bodies[j].x * i, bodies[j].y);
        pulls[i] = pull;
    }
    for (size_t i = 0; i < rows; i++)
        total += pulls[i].x + 3 * pulls[i].y + 5 * pulls[i].z;
    printf("%.1f\n", total);
    free(bodies), free(pulls);
    return 0;
}
