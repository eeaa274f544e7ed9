/* A `while` takes its step before the rest of its body, which draws again. The loop beside it counts. */
#include <stdio.h>

enum { ROWS = 30 };
static int marks[ROWS][500], filled[ROWS][5000];

static int draw(unsigned *seed) {
    *seed = *seed * 1103515245 + 12345;
    return 1 + (*seed >> 16) % 3;
}

int main(int argc, char **argv) {
    int width = 499 + argc;
    (void)argv;
#pragma omp parallel for
    for (int i = 0; i < ROWS; i++) {
        unsigned seed = i;
        int j = 0, k = 0, mark = 0;
        while (j < width) {
            marks[i][j] = mark;
            j += draw(&seed);
            mark = draw(&seed);
        }
        while (k < 10 * width) {
            filled[i][k] += k;
            k++;
        }
    }
    long sum = 0;
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < width; j++)
            sum += (marks[i][j] + filled[i][j]) * (j % 7);
    printf("%ld\n", sum);
    return 0;
}
