/* Each loop shows which thread ran an iteration, so every thread must get exactly its own share.
 * expect: device
 * launches: 7
 * races: none
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#define N 1003
#define TEAM 4

static long in[N], out[N];
static int owner[N];

struct worker {
    long *row;
    int weight;
};

static void join(struct worker *self, long *rows)
{
    self->row = rows + 8 * omp_get_thread_num();
    self->weight = 1 + omp_get_thread_num();
}

static void print(const char *name, const long *values, int count)
{
    printf("%s", name);
    for (int k = 0; k < count; k++)
        printf(" %ld", values[k]);
    printf("\n");
}

static void fill_slots(void)
{
    long blocks[TEAM] = {0}, turns[TEAM] = {0}, total = 5;
#pragma omp parallel for num_threads(TEAM)
    for (int i = 0; i < N; i++)
        blocks[omp_get_thread_num()] += in[i];
#pragma omp parallel for num_threads(TEAM) schedule(static, 7) reduction(+ : total)
    for (int i = N - 1; i >= 0; i -= 2) {
        turns[omp_get_thread_num()] += in[i];
        total += in[i];
    }
    print("blocks", blocks, TEAM);
    print("turns", turns, TEAM);
    print("total", &total, 1);
}

static void sum_prefixes(void)
{
    long totals[TEAM], lasts[TEAM];
#pragma omp parallel num_threads(TEAM)
    {
        int me = omp_get_thread_num();
        long sum = 0, before = 0, last = -1;
#pragma omp for
        for (int i = 0; i < N; i++)
            sum += in[i];
        totals[me] = sum;
#pragma omp barrier
        for (int t = 0; t < me; t++)
            before += totals[t];
#pragma omp for
        for (int i = 0; i < N; i++)
            out[i] = before + in[i];
#pragma omp for
        for (int i = 0; i < TEAM - 1; i++)
            last = 10 * in[i + 1];
        lasts[me] = last;
    }
    print("totals", totals, TEAM);
    print("lasts", lasts, TEAM);
    printf("out %ld %ld %ld\n", out[0], out[N / 2], out[N - 1]);
}

static void use_contexts(void)
{
    long *rows = calloc(8 * TEAM, sizeof *rows);
#pragma omp parallel num_threads(TEAM)
    {
        struct worker self;
        join(&self, rows);
#pragma omp for
        for (int i = 0; i < N; i++)
            self.row[in[i] % 8] += self.weight;
    }
    print("rows", rows, 8 * TEAM);
    free(rows);
}

int main(void)
{
    long checksum = 0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % 101;
    fill_slots();
    sum_prefixes();
    use_contexts();
#pragma omp parallel for num_threads(3) schedule(static, 5)
    for (int i = 0; i < N; i++)
        owner[i] = omp_get_thread_num();
    for (int i = 0; i < N; i++)
        checksum += (i % 17) * owner[i];
    printf("owners %ld\n", checksum);
    return 0;
}
