/* Inner directives whose copies show, rows that come back for a later run, and a team whose size is
 * a constant argument.
 * expect: host
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#define N 200

static int *rows[4], cells[N][4], result[N];

static void inner_copies(void)
{
    int kept = 77;
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
#pragma omp parallel for private(kept)
        for (int j = 0; j < 4; j++) {
            kept = i + j;
            cells[i][j] = kept * kept;
        }
    }
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        int any = 7;
#pragma omp parallel for reduction(|| : any)
        for (int j = 0; j < 4; j++)
            if (cells[i][j] < 0)
                any = any || j;
        result[i] = any;
    }
    printf("%d %d\n", kept, result[3]);
}

static void pass(int length)
{
#pragma omp parallel num_threads(4)
    {
        int *row = realloc(rows[omp_get_thread_num()], 16 * sizeof *row);
#pragma omp for
        for (int i = 0; i < N; i++) {
            for (int j = 0; j < length; j++)
                row[j] = i + j;
            result[i] = row[0] + row[5];
        }
        rows[omp_get_thread_num()] = row;
    }
}

static void sum_within_blocks(int threads)
{
    int run;
#pragma omp parallel for private(run) num_threads(threads)
    for (int i = 0; i < N; i++) {
        if (i % 50 == 0)
            run = 0;
        result[i] = run += i;
    }
}

int main(void)
{
    inner_copies();
    pass(8);
    pass(3);
    printf("%d\n", result[N - 1]);
    sum_within_blocks(4);
    printf("%d\n", result[N - 1]);
    return 0;
}
