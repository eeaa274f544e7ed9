/* Arguments keep their conversions and the compiler's order, where a rewrite takes their call apart. */
#include <stdio.h>

enum { N = 100 };
static long out[4][N], wide[N];
static int slots[N];

static unsigned draw(unsigned *seed) { return (*seed = *seed * 1103515245u + 12345) >> 20; }

static int walk(unsigned *seed, int depth, int x, int y) {
    return depth ? walk(seed, depth - 1, draw(seed), draw(seed)) : x - 2 * y;
}

static long weigh(const long *row, int cut, long bit, long shift) {
    long sum = 0;
    for (int k = 0; k < N; k++)
        sum += row[k] * (cut == 7) + (bit << shift >> 38);
    return sum;
}

int main(int argc, char **argv) {
    (void)argv;
    long seven = (1L << 32) * argc + 7, shift = 39 + argc;
    int one = argc;
    for (int i = 0; i < N; i++)
        slots[i] = -1, wide[i] = i;
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        unsigned seed = i;
        out[0][i] = walk(&seed, i % 6, 1, 2);
    }
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        out[1][i] = __sync_bool_compare_and_swap(&slots[i], 0xffffffffL, i);
        out[1][i] += __atomic_add_fetch(&slots[i], -2.7, __ATOMIC_RELAXED);
    }
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out[2][i] = weigh(wide, seven, one, shift);
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        unsigned seed = i;
        if (i == 9)
            printf("%u %u\n", draw(&seed), draw(&seed));
    }
    printf("%ld %ld %ld %d\n", out[0][N - 1], out[1][N - 1], out[2][N - 1], slots[N - 1]);
    return 0;
}
