/* Pointers that lie in a neighbour of the array that they are used to reach, or just before one.
 * expect: either
 */
#include <stdio.h>
#include <stdlib.h>

enum { N = 301 };
static double first[N], second[N], third[N], out[N];
static int order[N];

static double *vector(long low, long high) { return (double *)malloc((high - low + 1) * sizeof(double)) - low; }

static void show(const char *what) {
    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += (i + 1) * out[i];
    printf("%s: %.0f\n", what, sum);
}

static void gather_far(const double *from, long low) {
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out[i] = from[low + order[i]];
    show("lowered");
}

static void gather_back(const double *last) {
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out[i] = last[-order[i]];
    show("from the end");
}

int main(void) {
    double *a = malloc(N * sizeof *a), *b = malloc(N * sizeof *b), *c = vector(N + 1, 2 * N);
    for (int i = 0; i < N; i++) {
        order[i] = i * 5 % N;
        a[i] = first[i] = i, b[i] = second[i] = 2 * i, c[N + 1 + i] = third[i] = 3 * i;
    }
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out[i] = first[i] + second[i] + third[i];
    show("all");

    long distance = ((char *)second - (char *)third) / (long)sizeof(double);
    gather_far(second - distance, distance);
    gather_far(c, N + 1);
    gather_back(a + N - 1);
    gather_back(b + N - 1);
    return 0;
}
