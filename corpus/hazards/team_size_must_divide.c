/* The program ends unless each thread gets whole segments, within which its iterations meet.
 * expect: host
 * diagnostic: OG324
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 1000, SEGMENT = 50 };
static int a[N], before[N];

static void fail(const char *why) {
    puts(why);
    exit(0);
}

static void check_team(void) {
    int left_over = N / SEGMENT % omp_get_max_threads();
    if (left_over != 0)
        fail("the threads must divide the segments");
}

int main(void) {
    check_team();
    for (int i = 0; i < N; i++)
        before[i] = i % SEGMENT ? i - 1 : i;
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        a[i] = a[before[i]] + 1;
    printf("%d\n", a[N - 1]);
    return 0;
}
