/* Each thread sets its own copy of a reduction variable to 1, so the sum counts threads, not hits.
 * expect: host
 */
#include <stdio.h>

int main(void)
{
    int blocks_with_hits = 0;
#pragma omp parallel for num_threads(4) schedule(static, 250) reduction(+ : blocks_with_hits)
    for (int i = 0; i < 1000; i++)
        if (i >= 50 && i < 60)
            blocks_with_hits = 1;
    printf("%d\n", blocks_with_hits);
    return 0;
}
