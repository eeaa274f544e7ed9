/* Serial searches whose later iterations must not run, or must not count.
 * serial: 3
 */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int n = 5000 + argc, far = 1 << 30;
    int *next = malloc(n * sizeof *next);
    (void)argv;
    for (int step = 0; step < 6; step++) {
#pragma omp parallel for
        for (int k = 0; k < n; k++)
            next[k] = k < 40 + step ? k + 1 : k < 50 ? 0 : -far;

        /* The bound lies far beyond the array. */
        int end = -1, lost = -1, divides = -1, count = 0, bad = -1;
        for (int k = 0; k < far; k++)
            if (next[k] == 0) {
                end = k;
                break;
            }
        /* Later elements are no subscripts, and no divisors. */
        for (int k = 0; k < n; k++)
            if (next[next[k]] == 0) {
                lost = k;
                break;
            }
        for (int k = 0; k < n; k++)
            if (77 / next[k] == 2) {
                divides = k;
                break;
            }
        for (int k = 0; k < n; k++)
            if (next[k] <= 0) {
                count = count + 1;
                break;
            }
        int sum = 0, zero = -1;
        for (int k = 0; k < n; k++) {
            sum = sum + next[k] % 100;
            if (next[k] == 0) {
                zero = k;
                break;
            }
        }
        for (int k = 3; k < n; k++)
            if (next[k] < 0) {
                bad = k;
                break;
            }
        printf("%d %d %d %d %d %d %d\n", end, lost, divides, count, bad, sum, zero);
        for (int k = 0; k < n; k++)
            if (next[k] == 45) {
                printf("stopped at %d by %d in step %d\n", k, next[k], step);
                exit(0);
            }
    }
    return 1;
}
