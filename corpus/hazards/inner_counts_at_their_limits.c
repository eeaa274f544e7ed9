/* Inner loops whose rewriting must mind a corner: a count that stands for no limit, a counter that
 * spans more than an `int`, and a sum that stays -0.0. */
#include <stdio.h>

enum { ROWS = 6, COLUMNS = 40 };
static int text[ROWS][COLUMNS], found[ROWS][COLUMNS], steps[ROWS][COLUMNS];
static double sums[ROWS];

static void find_ends(int rows, int columns)
{
#pragma omp parallel for
    for (int i = 0; i < rows; i++) {
        int left = i % 2 ? 5 : -1, length = 0, j = 0;
        while (left--)
            if (text[i][length++] == 0)
                break;
        while (j < columns)
            found[i][j++] = length;
    }
}

static void count_far(int rows)
{
#pragma omp parallel for
    for (int i = 0; i < rows; i++) {
        int *to = steps[i];
        for (int value = -1900000000; value < 1900000000; value += 100000000)
            *to++ = value / 1000;
    }
}

static void add_large(int rows, int columns)
{
#pragma omp parallel for
    for (int i = 0; i < rows; i++) {
        double sum = sums[i];
        for (int j = 0; j < columns; j++)
            if (text[i][j] > 1000)
                sum += text[i][j];
        sums[i] = sum;
    }
}

int main(int count, char **words)
{
    (void)words;
    for (int at = 0; at < ROWS * COLUMNS; at++) {
        text[at / COLUMNS][at % COLUMNS] = (at + 1) % 23;
        sums[at % ROWS] = -0.0;
    }
    find_ends(ROWS - 1 + count, COLUMNS - 1 + count);
    count_far(ROWS - 1 + count);
    add_large(ROWS - 1 + count, COLUMNS - 1 + count);
    for (int i = 0; i < ROWS; i++)
        printf("%d %d %s\n", found[i][7], steps[i][30 + i], 1 / sums[i] < 0 ? "negative" : "positive");
    return 0;
}
