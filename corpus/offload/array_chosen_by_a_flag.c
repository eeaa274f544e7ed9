/* Only one of two arrays is set, so the other must come back as it was.
 * offload: directives
 */
#include <stdio.h>

#define N 3000
static int odd[N], even[N];

static void fill(int level)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        if (level > 1)
            odd[i] = 2 * i + level;
        else
            even[i] = 2 * i - level;
    }
}

int main(void)
{
    odd[7] = even[7] = 5;
    for (int level = 0; level < 4; level++) {
        fill(level);
        printf("%d %d %d\n", odd[7], even[7], odd[N - 1] + even[N - 1]);
    }
    return 0;
}
