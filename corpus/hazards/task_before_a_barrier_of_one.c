/* The barrier of a converted loop finishes a task, also in a team of one.
 * expect: either
 */
#include <stdio.h>

static int first[100], second[100];

int main(void)
{
    int factor = 1;
#pragma omp parallel
    for (int step = 0; step < 3; step++) {
#pragma omp single nowait
#pragma omp task
        factor = step + 3;
#pragma omp for
        for (int i = 0; i < 100; i++)
            first[i] += i;
#pragma omp for
        for (int i = 0; i < 100; i++)
            second[i] += first[i] * factor;
    }
    printf("%d\n", second[7]);
    return 0;
}
