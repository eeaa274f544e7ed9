/* A type with `may_alias` reads the floats that the same inner loop writes. */
#include <stdio.h>

typedef int __attribute__((may_alias)) word;
enum { ROWS = 4, N = 3000 };
static float x[ROWS * N];

static void chain(float *values, const word *bits) {
#pragma omp parallel for
    for (int row = 0; row < ROWS; row++)
        for (int i = 1; i < N; i++)
            values[row * N + i] = 1.0f + (bits[row * N + i - 1] >> 20 & 7) * 0.125f + i % 3;
}

int main(void) {
    chain(x, (word *)x);
    double sum = 0;
    for (int i = 0; i < ROWS * N; i++)
        sum += x[i] * (i % 7);
    printf("%.3f\n", sum);
    return 0;
}
