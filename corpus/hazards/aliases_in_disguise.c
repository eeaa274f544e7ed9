/* Two pointers meet: under a lock, as bytes, and through a union. A logical reduction also changes the
 * elements that no iteration updates.
 * expect: either
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 3, LENGTH = 20000 };

typedef union {
    double real;
    unsigned long bits;
} cell;

static void under_a_lock(int *count, const int *seen, int *total)
{
#pragma omp parallel for
    for (int i = 0; i < 100; i++) {
#pragma omp critical
        {
            count[0] += 1;
            total[0] += seen[0];
        }
    }
}

static int named_and_pointed_at(void)
{
    int count = 0, total = 0, *seen = &count;
#pragma omp parallel for
    for (int i = 0; i < 100; i++) {
#pragma omp critical
        {
            count++;
            total += *seen;
        }
    }
    return total;
}

/* The second loop has no pragma, and reads its own running sum. */
static long running_sums(void)
{
    static long values[1000], sums[1000];
    long total = 0, *so_far = &total;
#pragma omp parallel for
    for (int i = 0; i < 1000; i++)
        values[i] = sums[i] = i;
    for (int i = 0; i < 1000; i++) {
        total += values[i];
        sums[i] = *so_far;
    }
    return sums[999];
}

static void as_bytes(double *to, const double *from)
{
#pragma omp parallel for
    for (int i = 0; i < ROWS; i++)
        for (int j = 1; j < LENGTH; j++) {
            double before;
            memcpy(&before, &from[i * LENGTH + j - 1], sizeof before);
            to[i * LENGTH + j] = before + 1;
        }
}

static void through_a_union(cell *to, const cell *from)
{
#pragma omp parallel for
    for (int i = 0; i < ROWS; i++)
        for (int j = 1; j < LENGTH; j++)
            to[i * LENGTH + j].real = j == 1 || from[i * LENGTH + j - 1].bits != 0;
}

int main(void)
{
    double *reals = calloc(ROWS * LENGTH, sizeof *reals);
    cell *cells = calloc(ROWS * LENGTH, sizeof *cells);
    int count = 0, total = 0, holds[4] = {7, 7, 7, 7};

    under_a_lock(&count, &count, &total);
    as_bytes(reals, reals);
    through_a_union(cells, cells);
#pragma omp parallel for reduction(&& : holds[0 : 4])
    for (int i = 0; i < 100; i++)
        holds[i % 2] = holds[i % 2] && i + 1;
    printf("%d %.0f %.0f\n", total, reals[LENGTH - 1], cells[LENGTH - 1].real);
    printf("%d %d %d\n", holds[0], holds[3], named_and_pointed_at());
    printf("%ld\n", running_sums());
    return 0;
}
