/* The source tests __PIC__, which this gcc defines by default.
 * expect: device
 */
#include <stdio.h>

static double a[1000];

int main(void)
{
#ifdef __PIC__
    puts("position independent");
#endif
#pragma omp parallel for
    for (int i = 0; i < 1000; i++)
        a[i] = i;
    printf("%f\n", a[5]);
    return 0;
}
