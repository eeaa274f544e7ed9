/* Each of these only looks like a reduction: its result depends on the number of threads.
 * expect: host
 * diagnostic: OG316
 */
#include <math.h>
#include <omp.h>
#include <stdio.h>

#define N 1000
static int a[N], out[N];

static long halve_if_odd(long s, int x) { return x % 2 ? s / 2 : s + x; }
static long stop_early(long s, int x) { for (int k = 0; k < 3; k++) { if (s > 50) break; s += x; } return s; }
static int forget(int s, int x) { if (x == 3) return 0; return s + x; }
static int bump(int *s) { *s += *s; return *s; }
static int through_copy(int s, int x) { int t = 0, *p = &t; t = s; return s + x + *p % 2; }
static int twice(int s) { int t = s; return s + t; }
static int bumped(int s) { return bump(&s) + 1; }

int main(void)
{
    double real = 0;
    long wide = 0;
    int s = 0;
    omp_set_num_threads(3);
    for (int i = 0; i < N; i++)
        a[i] = i * 37 % 101;
#pragma omp parallel for reduction(+ : real)
    for (int i = 0; i < N; i++)
        real = fma(real, 0.5, a[i]);
#pragma omp parallel for reduction(+ : wide)
    for (int i = 0; i < N; i++)
        wide = halve_if_odd(wide, a[i]);
#pragma omp parallel for reduction(+ : wide)
    for (int i = 0; i < N; i++)
        wide = stop_early(wide, a[i]);
#pragma omp parallel for reduction(+ : s)
    for (int i = 0; i < N; i++)
        s = forget(s, a[i]);
    printf("%d\n", s), s = 0;
#pragma omp parallel for reduction(+ : s)
    for (int i = 0; i < N; i++)
        s = a[i] ? s + 1 : 1;
    printf("%d\n", s), s = 0;
#pragma omp parallel for reduction(+ : s)
    for (int i = 0; i < N; i++)
        s = a[i] % 2 ? a[i] - s : s;
    printf("%d\n", s), s = 0;
#pragma omp parallel for reduction(+ : s)
    for (int i = 0; i < N; i++)
        s < 9 && s++;
    printf("%d\n", s), s = 0;
#pragma omp parallel for reduction(+ : s)
    for (int i = 0; i < N; i++)
        s = through_copy(s, a[i]);
    printf("%d\n", s), s = 0;
#pragma omp parallel for reduction(+ : s)
    for (int i = 0; i < N; i++)
        s = i % 100 ? s + 1 : twice(s);
    printf("%d\n", s), s = 0;
#pragma omp parallel for reduction(+ : s)
    for (int i = 0; i < N; i++)
        s = i % 100 ? s + 1 : bumped(s);
    printf("%d\n", s), s = 0;
#pragma omp parallel for reduction(+ : wide)
    for (int i = 0; i < N; i++)
        wide = a[i] ? (signed char)(wide + a[i]) : wide;
#pragma omp parallel for reduction(+ : s)
    for (int i = 0; i < N; i++)
        s = a[i] ? (int)(s - 0.5) + a[i] - 50 : s;
    printf("%d\n", s), s = 0;
#pragma omp parallel for reduction(+ : s)
    for (int i = 0; i < N; i++) {
        int t = s;
        s = t + a[i];
        out[i] = t % 2 ? s : 0;
        s -= t % 2;
    }
    printf("%d\n", s), s = 0;
#pragma omp parallel for reduction(+ : s)
    for (int i = 0; i < N; i++) {
        int t = s;
        for (int k = 0; k < 2; k++) { if (a[i] == k) t = 0; t++; }
        s = t;
    }
    printf("%d\n", s), s = 0;
#pragma omp parallel for reduction(max : s)
    for (int i = 0; i < N; i++)
        s = a[i] % 2 ? (s < a[i] ? s : a[i]) : (s > a[i] ? s : a[i]);
    printf("%d\n", s), s = 0;
#pragma omp parallel for reduction(max : s)
    for (int i = 0; i < N; i++) {
        int t = s > a[i] ? s : a[i];
        s = t + 1;
    }
    printf("%d\n", s), s = 0;
#pragma omp parallel for reduction(max : s)
    for (int i = 0; i < N; i++)
        s = a[i] % 2 ? ((char)s > a[i] + 99 ? (char)s : a[i] + 99) : s;
    printf("%d\n", s), s = 0;
    printf("%d %ld %.6f\n", out[N - 1], wide, real);
}
