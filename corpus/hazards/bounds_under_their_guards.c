/* A loop's bound may be computed only where the program computes it, also when the loop is fused. */
#include <stdio.h>

enum { N = 1 << 19 };
static int x[N], y[N], lengths[2] = {50, 70};

static void with_divisor(int n, int parts) {
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        x[i] += i % 7;
    if (parts > 0) {
#pragma omp parallel for
        for (int i = 0; i < n / parts; i++)
            y[i] += x[i];
    }
}

static void with_load(int n, const int *table, long level) {
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        x[i] += i % 5;
    if (level < 2) {
#pragma omp parallel for
        for (int i = 0; i < table[level]; i++)
            y[i] += x[i];
    }
}

int main(int argc, char **argv) {
    (void)argv;
    with_divisor(N, argc + 1);
    with_divisor(N, argc - 1);
    with_load(N, lengths, argc);
    with_load(N, lengths, (long)argc << 40);
    printf("%d %d %d\n", x[N - 1], y[13], y[N / 2 - 1]);
    return 0;
}
