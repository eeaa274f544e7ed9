/* Assignments that look like a sum of each member, and are not quite.
 * expect: either
 */
#include <stdio.h>
#include <stdlib.h>

enum { N = 500 };

typedef struct {
    double x, y;
} Pair;

typedef struct {
    int link, count;
} Cell;

static Pair rounded(int x, int y) { return (Pair){x, y}; }
static Cell plus(Cell a, Cell b) { return (Cell){a.link + b.link, a.count + b.count}; }

int main(void) {
    Pair sum = {0, 0};
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
#pragma omp critical
        sum = rounded(sum.x + 1.5, sum.y + 2.25);
    }
    printf("narrowed by a parameter: %g %g\n", sum.x, sum.y);

    Cell *cells = calloc(2 * N, sizeof *cells);
    int **weights = calloc(N, sizeof *weights), weight[1] = {3};
    for (int i = 0; i < 2 * N; i += 2)
        cells[i].link = i;
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        unsigned seed = i;
        Cell step = {1, rand_r(&seed) % 3};
        cells[cells[2 * i].link] = plus(cells[cells[2 * i].link], step);
    }
    long digest = 0;
    for (int i = 0; i < 2 * N; i++)
        digest += (long)i * cells[i].count;
    printf("chosen by its own member: %ld\n", digest);

    for (int i = 0; i < N; i += 2)
        weights[i] = weight;
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        unsigned seed = i;
        int more = rand_r(&seed) % 3;
        cells[i] = (Cell){cells[i].link && weights[i][0] > 1, cells[i].count + more};
    }
    for (int i = 0; i < N; i++)
        digest += cells[i].link + (long)i * cells[i].count;
    printf("guarded by its own member: %ld\n", digest);
    return 0;
}
