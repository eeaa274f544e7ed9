/* Each thread fills its work array through one pointer, and reads the upper half through another.
 * expect: device
 */
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    int n = 3000, m = 16;
    double *out = malloc(sizeof *out * n), sum = 0;

#pragma omp parallel
    {
        double *work = calloc(m, sizeof *work), *upper = work + m / 2;
#pragma omp for
        for (int i = 0; i < n; i++) {
            for (int k = 0; k < m; k++)
                work[k] = i + k * k;
            out[i] = work[1] + upper[i % (m / 2)];
        }
        free(work);
    }

    for (int i = 0; i < n; i++)
        sum += out[i] * (1 + i % 7);
    printf("%.12e\n", sum);
    return 0;
}
