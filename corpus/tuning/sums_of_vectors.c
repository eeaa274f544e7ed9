/* Inner loops that sum the members of a struct, with counters of type `size_t`.
 * races: none
 * mapping: j on lanes, i on y, bodies through shared memory
 * mapping: j on lanes, i on y
 * mapping: j on lanes, i on y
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

static Vector plus(Vector a, Vector b)
{
    return (Vector){a.x + b.x, a.y + b.y, a.z + b.z};
}

static void add_all(int rows, int columns, const Vector *bodies, Vector *pulls)
{
#pragma omp parallel for
    for (int i = 0; i < rows; i++) {
        Vector sum = {i, 2, 3};
        for (int j = i; j < columns; j++)
            sum = plus(sum, bodies[j]);
        pulls[i] = sum;
    }
    pulls[0].z = 1;
#pragma omp parallel for
    for (int i = 0; i < rows; i++)
        for (int j = i; j < columns; j++)
            add(pulls + i, bodies[j].y, i);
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
    add_all(20 + count, 40, bodies, pulls);
    for (size_t i = 0; i < rows; i++)
        total += pulls[i].x + 3 * pulls[i].y + 5 * pulls[i].z;
    printf("%.1f\n", total);
    free(bodies), free(pulls);
    return 0;
}
