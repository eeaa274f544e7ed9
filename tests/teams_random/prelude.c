/* What the generated programs share. A program prints a digest of all that it may have changed. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { LENGTH = 1200, MOST = 8, ROW = 8 };

struct worker {
    int id;
    unsigned *row;
};

static unsigned *a, *b, total, rounds;
static int ids[MOST], own_id, zero, one;
#pragma omp threadprivate(own_id)

static int who(void) { return omp_get_thread_num(); }
static int (*ask)(void) = omp_get_thread_num;
static void mix(unsigned *to, unsigned value) { *to = *to * 3 + value; }

static void join(struct worker *self, unsigned *rows) {
    self->id = who();
    self->row = rows + ROW * self->id;
}

static void reset(void) {
    total = ++rounds;
    for (int i = 0; i < LENGTH; i++) {
        a[i] = i * 7 + rounds;
        b[i] = (i * 2654435761u + rounds) >> 7;
    }
    for (int t = 0; t < MOST; t++) {
        ids[t] = t;
    }
}

static unsigned digest_of(const unsigned *values, int count) {
    unsigned digest = 0;
    for (int k = 0; k < count; k++) {
        digest = digest * 31 + values[k];
    }
    return digest;
}

static void prepare(int count) {
    zero = count - 1, one = count;
    a = malloc(LENGTH * sizeof *a);
    b = malloc(LENGTH * sizeof *b);
}
