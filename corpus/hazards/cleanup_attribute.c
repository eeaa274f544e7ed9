/* A cleanup function prints a kernel's result as its variable goes out of scope.
 * expect: device
 */
#include <stdio.h>
#include <stdlib.h>

static void report_and_free(double **field)
{
    printf("%f\n", (*field)[5]);
    free(*field);
}

static void fill(double *field)
{
#pragma omp parallel for
    for (int i = 0; i < 1000; i++)
        field[i] = i + 1;
}

int main(void)
{
    __attribute__((cleanup(report_and_free))) double *field = calloc(1000, sizeof *field);
    fill(field);
    return 0;
}
