/* Each iteration starts a task, which changes its own copy of the counter.
 * expect: host
 * diagnostic: OG309
 */
#include <stdio.h>

#define N 1000

static double in[N], out[N];

int main(void)
{
    double checksum = 0.0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        int at = i;
#pragma omp task
        out[at++] = in[i];
#pragma omp taskwait
        out[at] += 1;
    }

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
