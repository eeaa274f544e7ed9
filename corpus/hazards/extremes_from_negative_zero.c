/* An extreme that starts at -0.0 and takes equal values ends at the 0.0 that it meets.
 * serial: 3
 * races: none
 */
#include <math.h>
#include <stdio.h>

enum { N = 300 };
static int k[N];
static double u[N];

int main(void) {
    for (int step = 0; step < 2; step++) {
#pragma omp parallel for
        for (int j = 0; j < N; j++) {
            k[j] = j == 13 + step ? 0 : -1 - j;
            u[j] = k[j];
        }
        double most = -0.0, least = -0.0, first = -0.0;
        for (int j = 0; j < N; j++)
            if ((double)k[j] >= most)
                most = (double)k[j];
        for (int j = 0; j < N; j++)
            if (fabs(u[j]) <= least)
                least = fabs(u[j]);
        for (int j = 0; j < N; j++)
            if (fabs(u[j]) < first)
                first = fabs(u[j]);
        printf("%d %d %d\n", !!signbit(most), !!signbit(least), !!signbit(first));
    }
    return 0;
}
