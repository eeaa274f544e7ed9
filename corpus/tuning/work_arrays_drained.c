/* A work array that one loop fills in order and the next reads in order is left out, also if a
 * callee fills it. The last two loops must keep theirs: one reads the generator's final state, and
 * one changes what the filling reads.
 */
#include <stdio.h>

#define PAIRS 300

static void draw(int count, unsigned *seed, double *numbers)
{
    unsigned state = *seed;
    for (int i = 0; i < count; i++) {
        state = state * 1664525u + 1013904223u + i;
        numbers[i] = (state >> 8) / 16777216.0;
    }
    *seed = state;
}

int main(void)
{
    double hits[64], total = 0;

#pragma omp parallel for
    for (int k = 0; k < 64; k++) {
        double x[2 * PAIRS], inside = 0;
        unsigned seed = k;
        draw(2 * PAIRS, &seed, x);
        for (int i = 0; i < PAIRS; i++)
            inside = inside * 0.99 + (x[2 * i] * x[2 * i] + x[2 * i + 1] < 1);
        hits[k] = inside + seed % 7;
    }
#pragma omp parallel for
    for (int k = 0; k < 64; k++) {
        double x[PAIRS];
        unsigned seed = k;
        draw(PAIRS, &seed, x);
        for (int i = 0; i < PAIRS; i++) {
            seed = x[i] * 100;
            hits[k] += seed;
        }
        hits[k] += seed;
    }
#pragma omp parallel for
    for (int k = 0; k < 64; k++) {
        double x[PAIRS];
        unsigned seed = k;
        draw(PAIRS, &seed, x);
        for (int i = 0; i < PAIRS; i++)
            hits[k] += x[i] * (seed % 5);
    }
#pragma omp parallel for
    for (int k = 0; k < 64; k++) {
        double x[PAIRS], level = 0;
        for (int i = 0; i < PAIRS; i++)
            x[i] = level = level / 2 + hits[k];
        for (int i = 0; i < PAIRS; i++)
            hits[k] += x[i] / 1024;
    }
    for (int k = 0; k < 64; k++)
        total += hits[k] * (1 + k);
    printf("%.12e\n", total);
    return 0;
}
