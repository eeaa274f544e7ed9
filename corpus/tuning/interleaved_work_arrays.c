/* Work arrays that are too large for a thread's own memory, and are used in an order that no block
 * could share: a local one through shifted pointers in callees, a matrix of structs, an allocation,
 * and a firstprivate one. One that memset clears keeps its plain layout.
 * expect: device
 * launches: 3
 * offload: kernels
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 75, LENGTH = 700 };

typedef struct {
    double low, high;
} Pair;

static void fill_from_one(int n, unsigned seed, double *values)
{
    for (int k = 1; k <= n; k++)
        values[k] = (seed = seed * 69069u + 1) >> 24;
}

static double walk(const double *first, const double *end)
{
    double start = 0;
    while (first < end)
        start = start / 2 + *first++;
    return start;
}

int main(void)
{
    double out[N] = {0}, start[LENGTH], sum = 0;
    for (int k = 0; k < LENGTH; k++) start[k] = k % 17;

#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        double values[LENGTH];
        Pair pairs[LENGTH / 2][2];
        fill_from_one(LENGTH, i, values - 1);
        pairs[0][1].high = 0;
        for (int k = 1; k < LENGTH / 2; k++) {
            pairs[k][0].low = pairs[k - 1][1].high / 2 + values[2 * k];
            pairs[k][1].high = pairs[k][0].low - k;
        }
        out[i] = walk(values + 3, values + LENGTH) + pairs[LENGTH / 2 - 1][1].high;
    }
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        int *chain = malloc(LENGTH * sizeof *chain), cleared[2 * LENGTH];
        memset(cleared, 0, sizeof cleared);
        chain[0] = i;
        for (int k = 1; k < LENGTH; k++)
            chain[k] = (chain[k / 2] + chain[k - 1] + cleared[chain[k - 1]]++ + k) % LENGTH;
        out[i] += chain[LENGTH - 1];
        free(chain);
    }
#pragma omp parallel for firstprivate(start)
    for (int i = 0; i < N; i++) {
        start[0] = i;
        for (int k = 2; k < LENGTH; k += 2)
            start[k] = start[k - 2] / 2 + start[k - 1];
        out[i] += walk(start, start + LENGTH);
    }
    for (int i = 0; i < N; i++) sum += out[i] * (i + 1);
    printf("checksum %.14e\n", sum);
    return 0;
}
