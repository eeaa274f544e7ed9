/* A handle is the printed form of a pointer, as scripting interfaces pass it.
 * expect: device
 */
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    double *a = calloc(1000, sizeof *a);
    char handle[40];
    void *found;
    sprintf(handle, "%p", (void *)a);
    sscanf(handle, "%p", &found);
#pragma omp parallel for
    for (int i = 0; i < 1000; i++)
        a[i] = i + 1;
    printf("%f\n", ((double *)found)[5]);
    return 0;
}
