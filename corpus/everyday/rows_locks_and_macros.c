/* Rows that change places, locks inside the data, a loop that a macro defines, and a timer in a choice.
 * expect: device
 * launches: 5
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#define N 300
#define SCALE(a, factor)                \
    do {                                \
        _Pragma("omp parallel for")     \
        for (int k = 0; k < N; k++)     \
            (a)[k] *= (factor);         \
    } while (0)

static struct cell { omp_lock_t lock; int count; long mass; } cells[8];
static char numerals[4][24] = {" 12", "-7x", "+", "99999999999999999999"};
static long cost[N];

int main(int argc, char **argv)
{
    int width = 16 + argc, is_timed = argv[1] != NULL;
    long sum = 0;
#pragma omp parallel
    {
        long *above = malloc(width * sizeof *above), *row = malloc(width * sizeof *row);
#pragma omp for
        for (int i = 0; i < N; i++) {
            for (int j = 0; j < width; j++)
                above[j] = i * j % 23;
            for (int r = 0; r < i % 6; r++) {
                row[0] = above[0] + r;
                for (int j = 1; j < width; j++)
                    row[j] = 1 + (above[j] < row[j - 1] ? above[j] : row[j - 1]);
                long *old = above;
                above = row;
                row = old;
            }
            cost[i] = above[width - 1];
        }
        free(above);
        free(row);
    }
    SCALE(cost, 3);
    if (width > 2)
        SCALE(cost, width);
    else
        cost[0] = 0;
    for (int c = 0; c < 8; c++)
        omp_init_lock(&cells[c].lock);
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        struct cell *cell = &cells[i * i % 8];
        omp_set_lock(&cell->lock);
        cell->mass += cost[i];
        cell->count++;
        omp_unset_lock(&cell->lock);
    }
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < N; i++) {
        double start = is_timed ? omp_get_wtime() : 1;
        sum += i * cost[i] + atol(numerals[i % 4]) % 1000 + atoi(numerals[i % 3]) + (start > 0);
    }
    printf("%ld %ld %d %d\n", sum, cells[1].mass, cells[4].count, omp_test_lock(&cells[1].lock));
    return 0;
}
