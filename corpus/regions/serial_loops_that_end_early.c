/* A serial loop round a worksharing loop promises nothing: it may stop early, or move its own bound. */
#include <stdio.h>

enum { ROWS = 19, COLUMNS = 21 };
static double a[ROWS][COLUMNS];
static int stop[ROWS], last[ROWS];

static void until_break(void) {
    for (int k = 1; k < ROWS; k++) {
        if (stop[k])
            break;
#pragma omp parallel for
        for (int i = 0; i < COLUMNS; i++)
            a[k][i] += 1;
    }
}

static void until_goto(void) {
    for (int k = 1; k < ROWS; k++) {
#pragma omp parallel for
        for (int i = 0; i < COLUMNS; i++)
            a[k][i] += 3;
        if (stop[k])
            goto out;
    }
out:;
}

static void until_return(void) {
    for (int k = 1; k < ROWS; k++) {
#pragma omp parallel for
        for (int i = 0; i < COLUMNS; i++)
            a[k][i] += 7;
        if (stop[k])
            return;
    }
}

static void until_bound_moves(void) {
    for (int k = 0; k < last[3]; k++) {
        last[k] = 5;
#pragma omp parallel for
        for (int i = 0; i < COLUMNS; i++)
            a[k][i] += 13;
    }
}

int main(void) {
    stop[7] = 1;
    last[3] = ROWS;
    until_break();
    until_goto();
    until_return();
    until_bound_moves();
    for (int k = 0; k < ROWS; k++)
        printf("%g\n", a[k][k]);
    return 0;
}
