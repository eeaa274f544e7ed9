/* The rows do not fill the last group, and what follows the sum is safe only with a real one: it is
 * a subscript in the first loop, and ends an iteration in the second, which also skips its own record.
 * launches: 2
 * mapping: j on lanes, i on y, place through shared memory
 * mapping: b on lanes, a on y, place through shared memory
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static void first_above(int n, int m, const double *place, const double *label, double *out)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        int best = INT_MAX;
        for (int j = 0; j < m; j++) {
            int seen = place[j] > i % 90 ? j : INT_MAX;
            if (seen < best)
                best = seen;
        }
        double found = label[best];
        out[i] = found;
    }
}

static void doublings(int n, int m, const double *place, double *out)
{
#pragma omp parallel for
    for (int a = 0; a < n; a++) {
        double sum = 0;
        for (int b = 0; b < m; b++)
            if (b != a)
                sum += place[b] + a;
        int steps = 0;
        while (sum < 1e9)
            sum *= 2, steps++;
        out[a] += steps + sum / 1e9;
    }
}

int main(void)
{
    int n = 2061, m = 300;
    double *place = malloc(sizeof *place * m), *label = malloc(sizeof *label * m);
    double *out = malloc(sizeof *out * n), sum = 0;
    for (int j = 0; j < m; j++)
        place[j] = j * 37 % 101, label[j] = j * j % 13;

    first_above(n, m, place, label, out);
    doublings(n, m, place, out);

    for (int i = 0; i < n; i++)
        sum += out[i] * (1 + i % 7);
    printf("%.12e\n", sum);
    return 0;
}
