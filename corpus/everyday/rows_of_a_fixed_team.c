/* The team's size is fixed, so each loop needs a proof. Lists of unknown length keep to their rows,
 * all stores to a flag are equal, a pivot's row lies below the others, and an `ordered` clause has no block.
 * launches: 10
 */
#include <omp.h>
#include <stdio.h>

#define N 200
static int lists[N * 40], lengths[N], marks[N * 8];
static double matrix[N * N];
struct notes { int limit, has_long_list; };

static void find_divisors(int n, int width, int *list, struct notes *notes)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        int *row = &list[i * width], count = 0;
        for (int d = 1; d <= i; d++)
            if (i % d == 0)
                row[count++] = d;
        lengths[i] = count;
        if (count > notes->limit)
            notes->has_long_list = 1;
    }
}

static void eliminate(int n, double *m)
{
    for (int k = 0; k < 8; k++) {
#pragma omp parallel for
        for (int i = k + 1; i < n; i++) {
            double factor = m[i * n + k] / m[k * n + k];
            for (int j = k; j < n; j++)
                m[i * n + j] -= factor * m[k * n + j];
        }
    }
}

static double lower[N][N];

static void fill_column(int k)
{
#pragma omp parallel for schedule(static, 10)
    for (int i = k + 1; i < N; i++) {
        double sum = 1;
        for (int s = 0; s < k; s++)
            sum += lower[i][s];
        lower[i][k] = sum + i;
    }
}

int main(void)
{
    omp_set_num_threads(4);
    struct notes notes = {12, 0};
    find_divisors(N, 40, lists, &notes);
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        for (int k = 0; k < lengths[i]; k++)
            marks[8 * i + lists[i * 40 + k] % 8] = k + 1;
#pragma omp parallel for ordered
    for (int i = 0; i < N * N; i++)
        matrix[i] = i % (N + 1) == 0 ? 500 : i % 13;
    eliminate(N, matrix);
    for (int k = 0; k < 4; k++)
        fill_column(k);

    long sum = 0;
    for (int i = 0; i < N; i++)
        sum = (3 * sum + lists[i * 40 + lengths[i] / 2] + marks[8 * i + 2]) % 1000003;
    printf("%ld %d %.6f\n", sum, notes.has_long_list, matrix[N * N - 2] + lower[9][3]);
}
