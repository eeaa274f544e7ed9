/* Structs and members with an alignment attribute keep their layout: in arrays, in copies and in initialisers.
 * races: none
 */
#include <stdio.h>
#include <stdlib.h>
#include <xmmintrin.h>

enum { N = 500 };

typedef struct {
    int kind;
    struct { int box, i; double share; } from;
} __attribute__((aligned(64))) block;

typedef union { int whole; char bytes[6]; } __attribute__((aligned(16))) word;

struct particle {
    char tag;
    _Alignas(32) float position[3];
    short charge;
    word flags;
    block home;
};

static double weight(const struct particle *p) { return p->tag + p->position[2] * p->charge + p->flags.whole + p->home.from.i; }

int main(void) {
    struct particle *all = aligned_alloc(64, N * sizeof *all), first = {1, {0, 0, 2}, 3, {4}, {5, {6, 7, 0}}};
    double *data = malloc(N * sizeof *data), sum = 0;
    for (int i = 0; i < N; i++)
        all[i].home = (block){i, {2 * i, 3 * i, 0.5 * i}};
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < N; i++) {
        _mm_prefetch((const char *)(all + i + 8), _MM_HINT_T0);
        struct particle fresh = {(char)(i % 9), {1, 2, i}, 2, {i}, all[i].home};
        all[i] = fresh;
        data[N - 1 - i] = fresh.home.from.share + weight(&fresh) + weight(&first);
        sum += sizeof fresh + sizeof fresh.flags;
    }
    printf("%g %g %g %d %d %g\n", sum, data[3], data[N - 2], all[7].flags.whole, all[9].charge, all[11].position[2]);
    return 0;
}
