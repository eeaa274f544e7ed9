/* A pointer that has counted through a loop is used where it ends, also after an empty loop. */
#include <stdio.h>

static int rows[8][40], marks[8][40];

static void fill(int n, int length)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        int *p, *q;
        for (p = rows[i]; p != rows[i] + length; p++)
            *p = i + length;
        p[1] += 100;
        for (q = marks[i] + 9; q < marks[i] + length; q++)
            *q = 1;
        *q += 7;
    }
}

int main(int count, char **words)
{
    unsigned digest = 0;
    (void)words;
    for (int length = 20 + count; length >= 0; length -= 7) {
        fill(7 + count, length);
        for (int at = 0; at < 8 * 40; at++)
            digest = digest * 31 + rows[at / 40][at % 40] * 3 + marks[at / 40][at % 40];
    }
    printf("%u\n", digest);
    return 0;
}
