/* Pointers that end an array, are only compared, or travel as integers and bytes.
 * expect: either
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 512

struct span {
    const double *end;
    long count;
};

union word {
    double *pointer;
    uintptr_t bits;
};

static double x[N], y[N], z[N], out[N];
static int back[N];

static void show(const char *name)
{
    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += out[i] * (i + 1), out[i] = 0;
    printf("%s %.1f\n", name, sum);
}

static void from_loaded_ends(const struct span *spans)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out[i] = spans[i % 3].end[-back[i]];
}

static void skipping(const double *a, const double *b, const double *skip)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out[i] = (&a[i] == skip ? 0 : a[i]) + (&b[i] == skip ? 0 : b[i]);
}

static void inside(const double *a, const double *low, const double *high)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out[i] = low && low < high && a + i < high ? a[i] : -1;
}

static void up_to_ends(const double *a, const double *a_end, const double *b, int same)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out[i] = (a + i + 5 < a_end ? a[i + 5] : 0) + (same && b + i < a_end ? b[i] : 1);
}

static void copy_words(uint64_t *to, const uint64_t *from, int count)
{
#pragma omp parallel for
    for (int i = 0; i < count; i++)
        to[i] = from[i];
}

static void follow(double **table)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out[i] = *table[i];
}

static void offsets(double *a)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        union word here = {&a[i]};
        out[i] = here.bits - (uintptr_t)back[0] != 0 ? a[i] + here.bits % 4096 : 0;
    }
}

int main(void)
{
    double *heap = aligned_alloc(4096, N * sizeof *heap);
    double **first = malloc(N * sizeof *first), **second = malloc(N * sizeof *second);
    for (int i = 0; i < N; i++) {
        back[i] = 1 + i * 7 % N;
        x[i] = i, y[i] = 2 * i, z[i] = 3 * i, heap[i] = 5 * i;
        first[i] = &x[i], second[i] = &heap[N - 1 - i];
    }
    static struct span spans[3] = {{x + N, N}, {y + N, N}, {z + N, N}};
    from_loaded_ends(spans);
    show("loaded ends");
    skipping(x, heap, heap + 9);
    show("two arrays");
    inside(x, x + 3, x + 100);
    inside(y, y + 3, y + N);
    show("idle pair");
    inside(y, NULL, y + 100);
    show("idle null");
    up_to_ends(x, x + N, z, 0);
    up_to_ends(y, y + N, z, 0);
    show("end beside another array");
    follow(first);
    show("table");
    copy_words((void *)first, (void *)second, N);
    follow(first);
    show("table that was copied over");
    offsets(heap);
    show("address in a union");
    return 0;
}
