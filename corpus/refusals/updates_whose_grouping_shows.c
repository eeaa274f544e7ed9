/* These look like reductions, but each result depends on which iterations share a thread.
 * expect: host
 */
#include <math.h>
#include <omp.h>
#include <stdio.h>

#define N 100

typedef struct {
    long sum;
    int count;
} tally;
#pragma omp declare reduction(add : tally : omp_out.sum += omp_in.sum, omp_out.count += omp_in.count)

static int x[N], y[N];
static double real[N];

static void set(int *to, int value) { *to = value; }

static void values_are_cut(void)
{
    int sum = 0;
    unsigned char most = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(4)
    for (int i = 0; i < N; i++)
        sum += i % 2 ? -0.5 : 1.5;
#pragma omp parallel for reduction(max : most) num_threads(4)
    for (int i = 0; i < N; i++)
        if (x[i] + 200 > most)
            most = x[i] + 200;
    printf("%d %d\n", sum, most);
}

static void part_is_read(void)
{
    tally all = {0, 0};
    int place[N];
#pragma omp parallel for reduction(add : all) num_threads(4)
    for (int i = 0; i < N; i++) {
        all.sum += i;
        place[i] = all.count++;
    }
    printf("%d\n", place[N - 1]);
}

static void copies_show(void)
{
    int last = 4, running[40][8], kept[40];
#pragma omp parallel for firstprivate(last) lastprivate(last) num_threads(4)
    for (int i = 0; i < N; i++)
        if (i == 7)
            last = i;
#pragma omp parallel for
    for (int i = 0; i < 40; i++) {
        int sum = 100;
#pragma omp parallel for reduction(+ : sum) num_threads(1)
        for (int j = 0; j < 8; j++)
            running[i][j] = sum += j;
    }
#pragma omp parallel for
    for (int i = 0; i < 40; i++) {
        int value = 100;
#pragma omp parallel for private(value)
        for (int j = 0; j < 8; j++)
            set(&value, j);
        kept[i] = value;
    }
    printf("%d %d %d\n", last, running[3][7], kept[3]);
}

static void each_thread_keeps_its_own(void)
{
#pragma omp parallel num_threads(4)
    {
        float least = 1e30f;
        double most = 0;
        int nearest = -1, best_x = -1, best_y = -1, best = -1;
        _Bool is_odd = 0;
#pragma omp for
        for (int i = 0; i < N; i++)
            if (real[i] < least) {
                least = real[i];
                nearest = i;
            }
#pragma omp for
        for (int i = 0; i < N; i++)
            if (x[i] > best_x && y[i] > best_y) {
                best_x = x[i];
                best_y = y[i];
                best = i;
            }
#pragma omp for
        for (int i = 0; i < N; i++)
            is_odd -= i % 3 == 1;
#pragma omp for
        for (int i = 0; i < N; i++) {
            double value = i % 17 == 3 ? NAN : N - i;
            most = most > value ? most : value;
        }
        if (omp_get_thread_num() == 0)
            printf("%d %d %d %g\n", nearest, best, is_odd, most);
    }
}

int main(void)
{
    for (int i = 0; i < N; i++)
        x[i] = i * 37 % 101, y[i] = i * 53 % 97, real[i] = 0.1 + i % 10;
    values_are_cut();
    part_is_read();
    copies_show();
    each_thread_keeps_its_own();
    return 0;
}
