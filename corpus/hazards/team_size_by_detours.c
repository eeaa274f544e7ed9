/* Each loop's recurrence breaks just where the shares end. The program learns those places by
 * another way each time.
 * expect: host
 * diagnostic: OG324
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 1000 };
static long a[N];
static int heads;

static void enlist(void) {
#pragma omp atomic
    heads++;
}

int main(void) {
    int size = omp_get_max_threads(), width = N, parts = 0, copied, asked;
    char text[16];
    if (size > 2)
        width = N / 5;
    for (int thread = 0; thread < size; thread++)
        parts++;
    int held = size;
    memcpy(&copied, &held, sizeof copied);
    snprintf(text, sizeof text, "%d", size);
    int parsed = atoi(text);
    long *share_end = a + N / size;
#pragma omp parallel
    {
        enlist();
#pragma omp single
        asked = omp_get_team_size(1);
    }

#pragma omp parallel for
    for (int i = 0; i < N; i++)
        a[i] = i % width ? a[i - 1] + 1 : 1;
    printf("%ld\n", a[N - 1] * size);
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        a[i] = i % (N / parts) ? a[i - 1] + 1 : 1;
    printf("%ld\n", a[N - 1] * size);
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        a[i] = i % (N / copied) ? a[i - 1] + 1 : 1;
    printf("%ld\n", a[N - 1] * size);
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        a[i] = i % (N / parsed) ? a[i - 1] + 1 : 1;
    printf("%ld\n", a[N - 1] * size);
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        a[i] = i % (share_end - a) ? a[i - 1] + 1 : 1;
    printf("%ld\n", a[N - 1] * size);
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        a[i] = i % (N / heads) ? a[i - 1] + 1 : 1;
    printf("%ld\n", a[N - 1] * size);
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        a[i] = i % (N / asked) ? a[i - 1] + 1 : 1;
    printf("%ld\n", a[N - 1] * size);
    return 0;
}
