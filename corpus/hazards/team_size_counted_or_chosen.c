/* Each loop's iterations meet only within a thread's share. The program has chosen the team's size,
 * counted its threads, or read the size back from a stream.
 * expect: host
 * diagnostic: OG324
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 1000 };
static int halves[N], by_element[N], by_operand[N], by_start[N], by_stream[N];
static int by_mark[N], by_list[N], by_reduction[N], marks[256];
static struct node { struct node *next; } *head;
static struct { int threads; } settings = {2};

static int two(void) { return 2; }

int main(void) {
    int counts[1] = {0}, one[1] = {1}, zeros[3] = {0}, count = 0, starts = 0, read = 1;
    int marked = 0, listed = 0, reduced = 0;
#pragma omp parallel reduction(+ : reduced)
    {
        reduced = 1;
        marks[omp_get_thread_num()] = settings.threads;
        struct node *node = malloc(sizeof *node);
#pragma omp critical
        node->next = head, head = node;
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
    while (marks[marked])
        marked++;
    for (struct node *node = head; node; node = node->next)
        listed++;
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
        by_mark[i] = i % (N / marked) ? i - 1 : i;
        by_list[i] = i % (N / listed) ? i - 1 : i;
        by_reduction[i] = i % (N / reduced) ? i - 1 : i;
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
    static int g[N];
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        g[i] = g[by_mark[i]] + 1;
    static int h[N];
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        h[i] = h[by_list[i]] + 1;
    static int k[N];
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        k[i] = k[by_reduction[i]] + 1;
    static int is_first[N], m[N];
    int has_begun[1] = {0};
#pragma omp parallel for firstprivate(has_begun)
    for (int i = 0; i < N; i++)
        is_first[i] = !has_begun[0], has_begun[0] = 1;
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        m[i] = m[is_first[i] ? i : i - 1] + 1;
    printf("%d %d %d %d\n", g[99], h[99], k[99], m[99]);
    printf("%d %d %d %d %d %d\n", a[99], b[99], c[99], d[99], e[99], f[99]);
    return 0;
}
