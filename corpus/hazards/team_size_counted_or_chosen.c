/* Each loop's iterations meet only within a thread's share. The program has chosen the team's size,
 * counted its threads, or read the size back from a stream.
 * expect: host
 * diagnostic: OG324
 */
#include <omp.h>
#include <stdio.h>

enum { N = 1000 };
static int halves[N], by_element[N], by_operand[N], by_start[N], by_stream[N];
static struct { int threads; } settings = {2};

static int two(void) { return 2; }

int main(void) {
    int counts[1] = {0}, one[1] = {1}, zeros[3] = {0}, count = 0, starts = 0, read = 1;
#pragma omp parallel
    {
        int own = 1;
        for (int i = 0; i < 3; i++)
            own += zeros[i];
#pragma omp atomic
        counts[0]++;
#pragma omp atomic
        count += one[0];
#pragma omp atomic
        starts += own;
    }
    FILE *stream = tmpfile();
    fprintf(stream, "%d\n", omp_get_max_threads());
    rewind(stream);
    if (fscanf(stream, "%d", &read) < 1)
        return 1;
    for (int i = 0; i < N; i++) {
        halves[i] = i % (N / 2) ? i - 1 : i;
        by_element[i] = i % (N / counts[0]) ? i - 1 : i;
        by_operand[i] = i % (N / count) ? i - 1 : i;
        by_start[i] = i % (N / starts) ? i - 1 : i;
        by_stream[i] = i % (N / read) ? i - 1 : i;
    }
    static int a[N];
#pragma omp parallel for num_threads(two())
    for (int i = 0; i < N; i++)
        a[i] = a[halves[i]] + 1;
    static int b[N];
#pragma omp parallel for num_threads(settings.threads)
    for (int i = 0; i < N; i++)
        b[i] = b[halves[i]] + 1;
    static int c[N];
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        c[i] = c[by_element[i]] + 1;
    static int d[N];
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        d[i] = d[by_operand[i]] + 1;
    static int e[N];
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        e[i] = e[by_start[i]] + 1;
    static int f[N];
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        f[i] = f[by_stream[i]] + 1;
    printf("%d %d %d %d %d %d\n", a[99], b[99], c[99], d[99], e[99], f[99]);
    return 0;
}
