/* Every thread of the team runs the block, which a kernel cannot imitate. It must be reported.
 * expect: host
 * diagnostic: OG320
 */
#include <stdio.h>

int main(void)
{
    int visits = 0;

#pragma omp target parallel num_threads(3) map(tofrom: visits)
    {
#pragma omp atomic
        visits++;
    }
    printf("%d\n", visits);
    return 0;
}
