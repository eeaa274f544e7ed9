/* Minima and maxima that are compared in another type than their own, where the type's own limit
 * is no neutral start.
 * expect: device
 * launches: 4
 */
#include <stdio.h>

#define ROWS 200
#define WIDTH 100

size_t length[ROWS][WIDTH];
int cost[ROWS][WIDTH], longest_of_kind[8], longest_of_row[ROWS];
long cheapest[ROWS];

static int lesser(int a, int b) { return a < b ? a : b; }

int main(void)
{
    int longest = 0;
    long sum = 0;

    for (int i = 0; i < ROWS; i++) {
        cheapest[i] = 1000;
        for (int j = 0; j < WIDTH; j++)
            length[i][j] = cost[i][j] = 5 + i + j * 37 % WIDTH;
    }

#pragma omp parallel for
    for (int i = 0; i < ROWS; i++) {
#pragma omp critical
        if (length[i][1] > longest)
            longest = length[i][1];
    }
#pragma omp parallel for
    for (int i = 0; i < ROWS; i++) {
#pragma omp critical
        if (length[i][2] > longest_of_kind[i % 8])
            longest_of_kind[i % 8] = length[i][2];
    }
#pragma omp parallel for
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < WIDTH; j++)
            cheapest[i] = lesser(cheapest[i], cost[i][j]);
#pragma omp parallel for
    for (int i = 0; i < ROWS; i++) {
        int most = 0;
        for (int j = 0; j < WIDTH; j++)
            if (length[i][j] > most)
                most = length[i][j];
        longest_of_row[i] = most;
    }

    for (int i = 0; i < ROWS; i++)
        sum += (cheapest[i] + 3 * longest_of_row[i] + 7 * longest_of_kind[i % 8]) * (1 + i % 13);
    printf("%d %ld\n", longest, sum);
    return 0;
}
