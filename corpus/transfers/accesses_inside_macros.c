/* Host accesses where no call fits: in the middle of a macro, in a function that a macro defines,
 * and in a macro that also launches.
 * launches: 6
 * diagnostic: OG401
 */
#include <stdio.h>

#define N 5000
#define SHOW_ENDS(v) printf("%d ", v[0]); printf("%d\n", v[N - 1])
#define DEFINE_SUM(name) \
    static long name(const int *v) { long s = 0; for (int i = 0; i < N; i++) s += v[i]; return s; }
#define GROW_AND_PIN(v) do { grow(v); v[0] = v[1]; grow(v); } while (0)

static int height[N], depth[N];

DEFINE_SUM(total)

static void grow(int *v)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        v[i] += 1 + i % 4;
}

static void dig(void)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        depth[i] += 2 + i % 5;
}

int main(void)
{
    dig();
    SHOW_ENDS(depth);
    dig();
    printf("%ld\n", total(depth));
    for (int round = 0; round < 2; round++)
        GROW_AND_PIN(height);
    SHOW_ENDS(height);
    return 0;
}
