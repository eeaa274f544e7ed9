/* A macro makes the pragma, with clauses whose values the launcher needs. */
#include <stdio.h>

#define PRAGMA(text) _Pragma(#text)
#define ACROSS(block, count) PRAGMA(omp parallel for private(block) if(count > 1) schedule(static, 1))

enum { BLOCKS = 40, CELLS = 16 };
struct level { int count, first[BLOCKS]; double cells[BLOCKS * CELLS]; };

static void scale(struct level *level, double by) {
    int block;
    ACROSS(block, level->count)
    for (block = 0; block < level->count; block++)
        for (int at = 0; at < CELLS; at++)
            level->cells[level->first[block] + at] = by * (at + block);
}

int main(void) {
    static struct level level = {BLOCKS, {0}, {0}};
    for (int block = 0; block < BLOCKS; block++)
        level.first[block] = block * 7 % BLOCKS * CELLS;
    scale(&level, 0.5);
    printf("%g %g\n", level.cells[17], level.cells[BLOCKS * CELLS - 1]);
    return 0;
}
