/* Ties of declared reductions go as they do within a thread, and sums keep the sign of a zero.
 * All tied candidates lie in the first thread's share.
 * races: none
 */
#include <math.h>
#include <stdio.h>

enum { N = 3000 };
static double a[N], zeros[N];

typedef struct {
    double value;
    int at;
} Best;

static void offer(Best *best, double value, int at) {
    if (value > best->value) {
        best->value = value;
        best->at = at;
    }
}

#pragma omp declare reduction(keeps : Best : offer(&omp_out, omp_in.value, omp_in.at)) initializer(omp_priv = {-1, -1})
#pragma omp declare reduction(yields : Best : omp_out = omp_out.value > omp_in.value ? omp_out : omp_in) \
    initializer(omp_priv = {-1, -1})

static Best better(Best old, Best new) { return new.value > old.value ? new : old; }
#pragma omp declare reduction(swapped : Best : omp_out = better(omp_in, omp_out)) initializer(omp_priv = {-1, -1})

int main(void) {
    for (int i = 0; i < N; i++) {
        a[i] = i == 3 || i == 4 || i == 256 || i == 513;
        zeros[i] = -0.0;
    }

    Best first = {0, -1}, last = {0, -1};
#pragma omp parallel for reduction(yields : first, last)
    for (int i = 0; i < N; i++) {
        if (a[i] > first.value) {
            first.value = a[i];
            first.at = i;
        }
        if (a[i] >= last.value) {
            last.value = a[i];
            last.at = i;
        }
    }
    printf("in the loop: %d %d\n", first.at, last.at);

    Best found = {0, -1}, given = {1, -7}, chosen = {0, -1};
#pragma omp parallel for reduction(keeps : found, given) reduction(swapped : chosen)
    for (int i = 0; i < N; i++) {
        offer(&found, a[i], i);
        offer(&given, a[i], i);
        chosen = better(chosen, (Best){a[i], i});
    }
    printf("in a callee: %d %d %d\n", found.at, given.at, chosen.at);

    double sum = -0.0, listed = -0.0, most = 0, unknown = NAN, dropped = NAN;
    int unnamed = 7;
#pragma omp parallel for reduction(+ : listed) reduction(&& : unnamed)
    for (int i = 0; i < N; i++) {
        listed += zeros[i];
#pragma omp critical
        {
            sum += zeros[i];
            if (zeros[i] > most)
                most = zeros[i];
            if (a[i] > unknown)
                unknown = a[i];
            dropped = dropped > a[i] ? dropped : a[i];
        }
    }
    printf("signs: %d %d %d\n", !!signbit(sum), !!signbit(listed), !!signbit(most));
    printf("only in the clause: %d\n", unnamed);
    printf("NaNs: %d %d\n", !!isnan(unknown), !!isnan(dropped));
    return 0;
}
