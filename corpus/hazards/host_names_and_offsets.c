/* Inserted calls must not use names that a macro or a block hides, nor trust a pointer that lies
 * at the end of its array or a whole array away from it.
 * expect: device
 */
#include <stdio.h>
#include <stdlib.h>

#define N 1000

struct grid {
    double *u;
    int n;
};

static double first[N], second[N], *field;
static int start = 700;

static void fill(double *v, double offset)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        v[i] = offset + i;
}

static double sample(int k) { return field[start + k]; }

static double under_an_enumerator(void)
{
    enum { start = 2 };
    double sum = start;
    for (int k = 0; k < 5; k++)
        sum += sample(k);
    return sum;
}

static double gather(const double *v, const int *picks)
{
    double sum = 0;
    for (int k = 0; k < 3; k++)
        sum += v[picks[k]];
    return sum;
}

static double total(const struct grid *grid)
{
#define u (grid->u)
    double sum = 0;
    for (int i = 0; i < grid->n; i++)
        sum += u[i];
    return sum;
}

int main(void)
{
    int back[3] = {-1, -200, -9}, ahead[3] = {N + 1, N + 5, N + 9};
    struct grid grid = {field = calloc(N, sizeof *field), N};
    fill(field, 1);
    printf("%.1f\n", under_an_enumerator());
    fill(field, 2);
    printf("%.1f\n", total(&grid));
    for (int turn = 0; turn < 2; turn++) {
        double *own = turn ? first : second;
        fill(own, 3);
        printf("%.1f\n", gather(own + N - 1, back));
        fill(own, 4);
        printf("%.1f\n", gather(own - N, ahead));
    }
    return 0;
}
