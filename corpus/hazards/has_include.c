/* Host code that reads a kernel's result depends on a system header that the compiler has.
 * expect: device
 */
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    double *a = calloc(1000, sizeof *a), probe = -1;
#pragma omp parallel for
    for (int i = 0; i < 1000; i++)
        a[i] = i + 1;
#if __has_include(<gnu/libc-version.h>)
    probe = a[5];
#endif
    printf("%f\n", probe);
    return 0;
}
