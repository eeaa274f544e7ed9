/* Loops that count down get the kernels of those that count up, unless their order shows.
 * launches: 7
 * mapping: j on lanes, i on y, bodies through shared memory
 * mapping: i on x, records through shared memory
 * mapping: i on x, records through shared memory
 * mapping: j on x, i on y, in blocks of 8 by 32
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    double x, y, mass;
} Body;

static void attract(int n, const Body *bodies, double *pull)
{
#pragma omp parallel for
    for (int i = n - 1; i >= 0; i--) {
        double sum = 0;
        for (int j = 0; j < n; j++) {
            double dx = bodies[j].x - bodies[i].x, dy = bodies[j].y - bodies[i].y;
            sum += bodies[j].mass / (1 + dx * dx + dy * dy);
        }
        pull[i] = sum;
    }
}

static void weigh_above(int low, int high, const Body *records, double *out)
{
    int i;
#pragma omp parallel for
    for (i = high; i > low; i--)
        out[i] += records[i].mass * (records[i].x + records[i].y);
}

/* `high + 1` overflows if `high` is INT_MAX. */
static void weigh_between(int low, int high, const Body *records, double *out)
{
#pragma omp parallel for
    for (int i = high; i >= low; i--)
        out[i - low] += records[i - low].mass * (records[i - low].x - records[i - low].y);
}

static void transpose(int rows, int cols, const double *from, double *to)
{
#pragma omp parallel for collapse(2)
    for (int i = rows - 1; i > -1; i--)
        for (int j = cols - 1; j >= 0; j--)
            to[j * rows + i] = from[i * cols + j];
}

static double weigh_last(int n, const Body *records, double *out)
{
    double last = 0;
#pragma omp parallel for lastprivate(last)
    for (int i = n - 1; i >= 0; i--)
        out[i] += last = records[i].mass * (records[i].x + records[i].y);
    return last;
}

static void weigh_unsigned(unsigned n, const Body *records, double *out)
{
#pragma omp parallel for
    for (unsigned i = n; i > 0; i--)
        out[i - 1] += records[i - 1].mass * (records[i - 1].x + records[i - 1].y);
}

int main(void)
{
    int rows = 41, cols = 51, n = rows * cols;
    Body *bodies = malloc(n * sizeof *bodies);
    double *values = malloc(n * sizeof *values), *turned = malloc(n * sizeof *turned), sum = 0;

    for (int i = 0; i < n; i++)
        bodies[i] = (Body){1 + i % 17, i % 29, 1 + i % 5};
    attract(n, bodies, values);
    weigh_above(3, n - 2, bodies, values);
    weigh_above(9, 9, bodies, values);
    weigh_between(-5, n - 6, bodies, values);
    weigh_between(INT_MAX - n, INT_MAX - 2, bodies, values);
    printf("last %.12e\n", weigh_last(n, bodies, values));
    weigh_unsigned(n, bodies, values);
    transpose(rows, cols, values, turned);
    for (int i = 0; i < n; i++)
        sum += turned[i] * (1 + i % 61);
    printf("sum %.12e\n", sum);
    free(bodies);
    free(values);
    free(turned);
    return 0;
}
