/* A host loop declares the global that its subscript uses inside its own body.
 * expect: device
 */
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    double *a = calloc(1000, sizeof *a), sum = 0;
#pragma omp parallel for
    for (int i = 0; i < 1000; i++)
        a[i] = i + 1;
    for (int k = 0; k < 2; k++) {
        extern int probe;
        sum += a[probe + k];
    }
    printf("%f\n", sum);
    return 0;
}

int probe = 600;
