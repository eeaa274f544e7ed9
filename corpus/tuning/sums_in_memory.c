/* Inner loops that add straight to elements: to several, under a test, and beside reads of the same array.
 * races: none
 * mapping: j on lanes, i on y, bodies through shared memory
 * mapping: j on lanes, i on y
 * mapping: j on lanes, i on y, position through shared memory
 * mapping: k on lanes, i on y
 * mapping: j on lanes, i on y
 */
#include <stdio.h>
#include <stdlib.h>

#define DIMENSIONS 3

typedef struct {
    double x, y, fx, fy;
} Body;

static void attract(int n, Body *bodies)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        double x = bodies[i].x;
        bodies[i].fx = 0;
        for (int j = 0; j < n; j++) {
            if (j == i)
                continue;
            bodies[i].fx += bodies[j].x - x;
            bodies[i].fy -= bodies[j].y;
        }
    }
}

/* The later rows have no sum, and no element for one. */
static void add_early_rows(int n, const double *a, double *sums)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            if (a[i] < 4)
                sums[i] += a[i * n + j];
}

static void push(int n, const double *position, double *force)
{
    int k;
#pragma omp parallel for private(k)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (k = 0; k < DIMENSIONS; k++)
                force[DIMENSIONS * i + k] += position[DIMENSIONS * j + k] * (i + k);
}

static void update_column(int n, int j, double *a)
{
#pragma omp parallel for
    for (int i = j + 1; i < n; i++) {
        for (int k = 0; k < j; k++)
            a[i * n + j] -= a[i * n + k] * a[j * n + k];
        a[i * n + j] /= 2;
    }
}

static double relax(int n, const double *a, double *y)
{
    double change = 0;
#pragma omp parallel for reduction(+ : change)
    for (int i = 0; i < n; i++) {
        double old = y[i], sum = y[i];
        for (int j = 0; j < i; j++)
            sum -= a[i * n + j];
        y[i] = sum;
        change += sum - 2 * old;
    }
    return change;
}

int main(int count, char **words)
{
    int n = 36 + count;
    Body *bodies = malloc(n * sizeof(Body));
    double *a = malloc(n * n * sizeof(double)), *force = calloc(DIMENSIONS * n, sizeof(double));
    double *sums = calloc(4, sizeof(double)), total = 0;
    (void)words;
    for (int at = 0; at < n * n; at++) {
        a[at] = at % 41;
        bodies[at % n] = (Body){at % 5, at % 7, 1, 2};
    }
    attract(n, bodies);
    add_early_rows(n, a, sums);
    push(n, a, force);
    update_column(n, 20, a);
    total = relax(n, a, force);
    for (int i = 0; i < n; i++)
        total += (i + 1) * (bodies[i].fx + 3 * bodies[i].fy + sums[i % 4] + force[2 * i] + a[i * n + 20]);
    printf("%.1f\n", total);
    free(bodies), free(a), free(force), free(sums);
    return 0;
}
