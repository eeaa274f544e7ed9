/* An allocation or a literal that recursion or a jump repeats is new each time.
 * expect: either
 */
#include <stdio.h>
#include <stdlib.h>

enum { N = 100 };
static int out[3][N];

static int with_block(int value, int depth) {
    if (!depth)
        return value;
    int *own = malloc(sizeof *own);
    *own = value * depth;
    int sum = with_block(value + 1, depth - 1);
    sum += *own;
    free(own);
    return sum;
}

static int with_literal(int value, int depth) {
    if (!depth)
        return value;
    int *own = (int[]){value, depth};
    int sum = with_literal(value + 1, depth - 1);
    return sum + own[0] * own[1];
}

int main(void) {
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out[0][i] = with_block(i, i % 6);
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out[1][i] = with_literal(i, i % 6);
    printf("%d %d\n", out[0][N - 1], out[1][N - 1]);
    return 0;
}
