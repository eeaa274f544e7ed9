/* Integer arithmetic that NVIDIA's compilers get wrong unless it is hidden from them. */
#include <limits.h>
#include <stdio.h>

enum { N = 64 };
static unsigned in[4 * N], out[5][N * 8];

static int negative(int x) { return 0 - x; }
static int eighth(int x) { return x >> 3; }

static void run(int least, long back, unsigned middle, int from) {
#pragma omp parallel for
    for (long i = 0; i < N; i++)
        out[0][i] = in[i - least + back];
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        for (unsigned j = 0; j < middle / 16 - 1; j++)
            out[1][i * 8 + j] = in[(int)(j + 0x7fffffffu - (unsigned)least + 1) + i];
#pragma omp parallel for
    for (long i = from; i > from - N; i--) {
        int narrow = i, negated = -narrow;
        if (narrow >= -from)
            out[2][from - i] = in[(-narrow >> 2) + middle] + (negated >> 3) + (-(unsigned)narrow >> 29);
    }
#pragma omp parallel for
    for (long i = 0; i < N; i++) {
        long low = least + 1;
        int copy = least;
        out[3][i] = in[i - low + back + 1] + in[i - copy + back + N];
    }
#pragma omp parallel for
    for (long i = from; i > from - N; i--) {
        int narrow = i, turned = narrow;
        turned *= -1;
        if (narrow >= -from)
            out[4][from - i] = in[(negative(narrow) >> 2) + middle] + eighth(-narrow) + (turned >> 4);
    }
}

int main(int argc, char **argv) {
    (void)argv;
    for (int i = 0; i < 4 * N; i++)
        in[i] = i * i;
    run(INT_MIN + argc - 1, INT_MIN, 2 * N * argc, 10 * argc);
    for (int row = 0; row < 5; row++) {
        unsigned digest = 0;
        for (int i = 0; i < N * 8; i++)
            digest = digest * 31 + out[row][i];
        printf("%u\n", digest);
    }
    return 0;
}
