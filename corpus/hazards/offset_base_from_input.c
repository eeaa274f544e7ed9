/* An array's lower bound comes from parsed input on the heap, and the host reads it through an index list.
 * expect: device
 */
#include <stdio.h>
#include <stdlib.h>

#define N 1000

int main(void)
{
    int *shift = malloc(sizeof *shift), *pick = malloc(50 * sizeof *pick);
    double *other = calloc(N, sizeof *other), *store = calloc(N, sizeof *store), sum = 0;
    sscanf("-300", "%d", shift);
    double *a = store + *shift;
    for (int k = 0; k < 50; k++)
        pick[k] = 300 + k * 7;
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        other[i] = 1;
        store[i] = i;
    }
    for (int k = 0; k < 50; k++)
        sum += a[pick[k]];
    printf("%f %f\n", sum, other[3]);
    return 0;
}
