/* A kernel would leave out what these teams do: a copyin that a later region uses, an inner team's
 * numbers, the shares of a collapsed triangle, and rows that the loop's next run reads.
 * expect: host
 */
#include <omp.h>
#include <stdio.h>

static int factor = 1, rows[4][16];
#pragma omp threadprivate(factor)

static int copied_in(void)
{
    int products[100], sum = 0;
    factor = 7;
#pragma omp parallel for copyin(factor) num_threads(4)
    for (int i = 0; i < 100; i++)
        products[i] = factor * i;
#pragma omp parallel reduction(+ : sum) num_threads(4)
    sum += factor;
    return sum + products[1];
}

static int numbered(void)
{
    int inner[20][10], collapsed[7][9];
#pragma omp parallel for num_threads(4)
    for (int i = 0; i < 20; i++) {
#pragma omp parallel for
        for (int j = 0; j < 10; j++)
            inner[i][j] = omp_get_thread_num();
    }
#pragma omp parallel for collapse(2) num_threads(4)
    for (int i = 0; i < 7; i++)
        for (int j = 0; j < i + 3; j++)
            collapsed[i][j] = omp_get_thread_num();
    return 10 * inner[19][0] + collapsed[6][8];
}

static void pass(int *result, int length)
{
#pragma omp parallel for num_threads(4)
    for (int i = 0; i < 40; i++) {
        int *row = rows[omp_get_thread_num()];
        for (int j = 0; j < length; j++)
            row[j] = i + j;
        result[i] = row[0] + row[5];
    }
}

int main(void)
{
    int result[40];
    pass(result, 8);
    pass(result, 3);
    printf("%d %d %d\n", copied_in(), numbered(), result[39]);
    return 0;
}
