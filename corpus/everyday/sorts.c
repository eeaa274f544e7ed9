/* qsort keeps ties in glibc's order, in short rows and in long ones, and in a local array whose length
 * each iteration reads from memory.
 * expect: device
 * launches: 2
 */
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 150, WIDTH = 300 };
typedef struct { int key, place; } entry;
static entry table[ROWS][WIDTH];
static int lengths[ROWS];
static float medians[ROWS];

static int by_key(const void *a, const void *b) { return ((const entry *)a)->key > ((const entry *)b)->key; }

static int descending(const void *a, const void *b)
{
    float x = *(const float *)a, y = *(const float *)b;
    return (x < y) - (x > y);
}

static float median(const entry *row, int length)
{
    float values[length];
    for (int k = 0; k < length; k++)
        values[k] = row[k].place * 0.5f;
    qsort(values, length, sizeof *values, descending);
    return values[length / 3];
}

int main(void)
{
    unsigned long hash = 0;
    for (int r = 0; r < ROWS; r++) {
        lengths[r] = 1 + r * r % WIDTH;
        for (int k = 0; k < WIDTH; k++)
            table[r][k] = (entry){(r * 31 + k * k * 17) % 23, k};
    }
#pragma omp parallel for
    for (int r = 0; r < ROWS; r++)
        qsort(table[r], 2 * r, sizeof(entry), by_key);
#pragma omp parallel for
    for (int r = 0; r < ROWS; r++)
        medians[r] = median(table[r], lengths[r]);
    for (int r = 0; r < ROWS; r++)
        for (int k = 0; k < WIDTH; k++)
            hash = hash * 31 + table[r][k].place + (unsigned)medians[r];
    printf("%lu\n", hash);
    return 0;
}
