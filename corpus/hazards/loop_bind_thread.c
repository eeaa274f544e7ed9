/* `omp loop bind(thread)` shares nothing out: each of the three threads sums the whole array.
 * expect: host
 */
#include <stdio.h>

static int values[100];

int main(void) {
    long total = 0;
    for (int i = 0; i < 100; i++)
        values[i] = i;
#pragma omp parallel num_threads(3) reduction(+ : total)
    {
        long sum = 0;
#pragma omp loop bind(thread) reduction(+ : sum)
        for (int i = 0; i < 100; i++)
            sum += values[i];
        total += sum;
    }
    printf("%ld\n", total);
    return 0;
}
