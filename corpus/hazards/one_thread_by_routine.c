/* `omp_set_num_threads(1)` makes the next loop serial, as `num_threads(1)` would, so it may follow its links in order.
 * expect: host
 */
#include <omp.h>
#include <stdio.h>

static long reach[100000];
static int upstream[100000];

int main(void) {
    for (int i = 0; i < 100000; i++)
        reach[i] = 1, upstream[i] = i ? i - 1 : 0;
    omp_set_num_threads(1);
#pragma omp parallel for
    for (int i = 1; i < 100000; i++)
        reach[i] += reach[upstream[i]];
    printf("%ld\n", reach[99999]);
    return 0;
}
