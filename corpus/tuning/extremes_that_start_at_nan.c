/* fmin and fmax skip a NaN, also the one that they start from; a comparison keeps it. Every tenth
 * row has only NaNs, and one kind has no values. The names are close to those of generated code.
 * expect: device
 * launches: 5
 * mapping: j on lanes, i on y
 */
#include <math.h>
#include <stdio.h>

#define ROWS 200
#define WIDTH 100

double sample[ROWS][WIDTH], high[ROWS], low[ROWS], kept[ROWS], high_of_kind[8];

static double shown(double value) { return isnan(value) ? -1 : value; }

int main(void)
{
    double highest = NAN, sum = 0;
    int is_last = 0;

    for (int i = 0; i < ROWS; i++) {
        high[i] = kept[i] = high_of_kind[i % 8] = NAN;
        for (int j = 0; j < WIDTH; j++)
            sample[i][j] = i % 10 == 0 || j % 9 == 0 ? NAN : i + j * 37 % WIDTH;
    }

#pragma omp parallel for
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < WIDTH; j++)
            high[i] = fmax(high[i], sample[i][j]);
#pragma omp parallel for
    for (int i = 0; i < ROWS; i++) {
        double least = NAN, most = NAN;
        for (int j = 0; j < WIDTH; j++) {
            least = fmin(sample[i][j], least);
            if (sample[i][j] > most)
                most = sample[i][j];
        }
        int below = 0;
        for (int j = 0; j < WIDTH; j++)
            below += sample[i][j] < most;
        low[i] = least + below;
        kept[i] = most;
    }
#pragma omp parallel for
    for (int i = 0; i < ROWS; i++) {
#pragma omp critical
        highest = fmax(highest, sample[i][1]);
    }
#pragma omp parallel for
    for (int i = 0; i < ROWS; i++) {
#pragma omp critical
        high_of_kind[i % 7] = fmax(high_of_kind[i % 7], sample[i][2]);
    }
#pragma omp parallel for reduction(+ : is_last)
    for (int i = 0; i < ROWS; i++)
        is_last += high[i] == high[ROWS - 1];

    for (int i = 0; i < ROWS; i++)
        sum += (shown(high[i]) + 3 * shown(low[i]) + 5 * shown(kept[i]) +
                7 * shown(high_of_kind[i % 8])) * (1 + i % 13);
    printf("%.1f %.1f %d\n", shown(highest), sum, is_last);
    return 0;
}
