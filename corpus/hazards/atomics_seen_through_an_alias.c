/* Atomic updates commute with one another, but not with reads or other updates through a second
 * pointer. Fused loops, a serial loop round parallel ones and an inner loop all keep their order.
 * expect: either
 */
#include <stdio.h>

enum { N = 600, BINS = 16, ROWS = 20 };
static int key[N], out[ROWS][N];

static void count_then_read(int *count, const int *seen) {
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
#pragma omp atomic
        count[key[i]]++;
    }
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out[0][i] += seen[key[i]];
}

static void add_then_toggle(unsigned *added, unsigned *toggled) {
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
#pragma omp atomic
        added[key[i]] += i;
    }
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
#pragma omp atomic
        toggled[key[i]] ^= i * 77u;
    }
}

static void row_by_row(int *count, const int *seen) {
    for (int row = 0; row < ROWS; row++) {
#pragma omp parallel for
        for (int i = 0; i < N; i++)
            out[row][i] += seen[i % BINS];
#pragma omp parallel for
        for (int i = 0; i < N; i++) {
#pragma omp atomic
            count[i % BINS] += row;
        }
    }
}

static void along_rows(int *count, const int *seen) {
#pragma omp parallel for
    for (int row = 0; row < BINS; row++)
        for (int i = 0; i < N; i++) {
            out[row][i] += seen[row];
#pragma omp atomic
            count[row] += i;
        }
}

int main(void) {
    static int count[BINS];
    static unsigned bits[BINS];
    for (int i = 0; i < N; i++)
        key[i] = i * 7 % BINS;
    for (int step = 0; step < 135; step++) {
        count_then_read(count, count);
        add_then_toggle(bits, bits);
    }
    row_by_row(count, count);
    along_rows(count, count);
    for (int row = 0; row < ROWS; row++) {
        long sum = 0;
        for (int i = 0; i < N; i++)
            sum += (long)out[row][i] * (i % 7);
        printf("%ld %u\n", sum, bits[row % BINS]);
    }
    return 0;
}
