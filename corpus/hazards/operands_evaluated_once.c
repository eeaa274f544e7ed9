/* Operands with effects in a hint, in a range of elements and round a complex operator, and an array
 * that is declared under a lock.
 * expect: either
 */
#include <complex.h>
#include <omp.h>
#include <stdio.h>

#define N 32

static int draw(unsigned *seed) { return (*seed = *seed * 1664525u + 1013904223u) >> 26; }
static double complex point(unsigned *seed) { return draw(seed) + 2.0 * I; }

int main(void)
{
    int hinted[N], ranged[N], letters = 0;
    double complex apart[N];
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        int k = i;
        if (__builtin_expect(i > 3, k++ > 0))
            k += 2;
        hinted[i] = k;
    }
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        unsigned seed = i * 7919u;
        int same[4] = {[0 ... 3] = draw(&seed)};
        ranged[i] = same[0] + 64 * same[3];
    }
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        unsigned seed = i * 7919u;
        apart[i] = point(&seed) - point(&seed);
    }
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        omp_set_lock(&lock);
        const char word[] = "abc";
        letters += word[i % 3];
        omp_unset_lock(&lock);
    }
    for (int i = 0; i < N; i += 5)
        printf("%d %d %g\n", hinted[i], ranged[i], creal(apart[i]));
    printf("%d\n", letters);
    return 0;
}
