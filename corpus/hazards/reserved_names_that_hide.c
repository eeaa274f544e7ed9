/* Inlining brings two variables together whose common name a dialect claims. */
#include <stdio.h>

enum { N = 64 };
static double a[N * N];

static void add_to_row(double *row, int shift) {
    for (int local = 0; local < N; local++)
        row[local] += shift + 2 * local;
}

static int steps(long start) {
    int half = 0;
    for (; start != 1; half++)
        start = start % 2 ? 3 * start + 1 : start / 2;
    return half;
}

int main(int local, char **words) {
    (void)words;
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        add_to_row(a + i * N, local);
#pragma omp parallel for
    for (int i = 0; i < N * N; i++) {
        int half = i / 2;
        a[i] += steps(i + 1) * half;
    }
    double sum = 0;
    for (int i = 0; i < N * N; i++)
        sum += a[i] * (i % 7);
    printf("%.0f\n", sum);
    return 0;
}
