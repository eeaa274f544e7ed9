/* Timers stand behind flags in several ways, locks guard more than sums, and one thread makes tasks
 * in several rounds and from callees.
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { N = 900 };
static struct {
    _Bool is_quiet;
    size_t verbosity;
    FILE *log;
} settings;
static int is_timed, values[N], doubled[N];
static double spent;

static void tick(void)
{
    if (!is_timed)
        return;
    spent += clock();
}

static void note(int i)
{
    if (i % 100 || settings.log == NULL)
        return;
    fprintf(settings.log, "%d\n", i);
}

static void flags(size_t threshold)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        tick();
        if (settings.is_quiet)
            values[i] = i * 37 % 1009;
        else
            spent = omp_get_wtime();
        note(i);
        (void)(settings.verbosity >= threshold && (spent = clock()));
        if (!is_timed)
            continue;
        spent = omp_get_wtime();
    }
}

static void locks(void)
{
    omp_lock_t lock;
    int list[N], count = 0, best[4] = {0}, place[4] = {0};
    long sum = 0;
    omp_init_lock(&lock);
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        if (values[i] % 7 == 2) {
            omp_set_lock(&lock);
            list[count++] = i;
            if (values[i] > best[i % 4]) {
                best[i % 4] = values[i];
                place[i % 4] = i;
            }
            omp_unset_lock(&lock);
        }
#pragma omp parallel for
    for (int i = 0; i < count; i++) {
        while (!omp_test_lock(&lock))
            ;
        sum += list[i];
        omp_unset_lock(&lock);
    }
    omp_destroy_lock(&lock);
    printf("%d %ld %d %d\n", count, sum, best[1], place[3]);
}

static void tasks(void)
{
#pragma omp parallel
#pragma omp single
    {
        for (int i = 0; i < N; i++) {
#pragma omp task
            doubled[i] = 2 * values[i];
        }
#pragma omp taskwait
#pragma omp taskloop
        for (int i = 0; i < N; i++)
            values[i] += doubled[N - 1 - i];
        for (int i = 0; i < N; i++) {
#pragma omp task
            doubled[i] -= values[i];
        }
    }
    printf("%d %d\n", values[77], doubled[500]);
}

static void add_to_each(int *to, int amount)
{
    for (int i = 0; i < N; i++) {
#pragma omp task
        to[i] += amount;
    }
#pragma omp taskwait
}

static void square_values(void)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        values[i] = values[i] * values[i] % 1009;
}

static void halve_doubled(void)
{
#pragma omp taskloop
    for (int i = 0; i < N; i++)
        doubled[i] /= 2;
}

static void callees_and_cancel(void)
{
    int found = 0;
#pragma omp parallel
#pragma omp single
    add_to_each(values, 3);
#pragma omp parallel sections
    {
#pragma omp section
        square_values();
#pragma omp section
        halve_doubled();
    }
#pragma omp parallel
#pragma omp for
    for (int i = 0; i < N; i++) {
        if (values[i] == values[500] && doubled[i] == doubled[500]) {
#pragma omp atomic
            found += i;
#pragma omp cancel for
        }
#pragma omp cancellation point for
    }
    printf("%d %d %d\n", values[77], doubled[500], found);
}

int main(int argc, char **argv)
{
    is_timed = argc > 2;
    settings.is_quiet = argc < 3;
    settings.verbosity = argc;
    settings.log = argc > 3 ? fopen(argv[1], "w") : NULL;
    flags(argc + 1);
    locks();
    tasks();
    callees_and_cancel();
    return 0;
}
