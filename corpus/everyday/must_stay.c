/* Near relatives of the idioms that convert, each of which would be wrong on a device.
 * expect: host
 * diagnostic: OG305 OG306 OG311 OG313 OG316 OG318 OG324
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define N 400
typedef struct { double x, y; } pair;
static long data[N], chain[N], list[N];
static int lock, done, count, calls;

static int visit(int n, int *trail)
{
    *trail = (*trail * 3 + n) % 1000;
    return n < 2 ? 1 : visit(n - 1, trail) - visit(n - 2, trail);
}

static pair turn(pair a, int i) { return (pair){a.y + i % 2, a.x + 1}; }

int main(void)
{
    long sum = 0;
    /* A spin lock waits for another iteration. */
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        while (!__sync_bool_compare_and_swap(&lock, 0, 1)) {
        }
        data[i * i % 7] += i;
        __sync_lock_release(&lock);
    }
    /* The last iteration to finish reads what all others have stored. */
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        chain[i] = i;
        if (__sync_add_and_fetch(&done, 1) == N)
            list[0] = chain[data[1] % N];
    }
    /* What the section counts flows back into the loop. */
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < N; i++) {
        int place;
#pragma omp critical
        {
            place = count++;
            list[place] = place + list[place / 2];
        }
        sum += place;
    }
    /* An ordered block lets later code read what the iteration before has stored. */
#pragma omp parallel for ordered
    for (int i = 1; i < N; i++) {
        chain[i] = 2 * i;
#pragma omp ordered
        calls++;
        data[i] = chain[list[0] % 1 + i - 1];
    }
    /* The flag is not the same in all iterations. */
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        int is_timed = i % 2;
        if (is_timed)
            chain[i] += clock() >= 0;
    }
    /* The order of two recursive calls shows. */
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < N; i++) {
        int trail = i;
        sum += visit(i % 6, &trail);
    }
    /* The members are no sums of their own, and the generators' states outlive an iteration. */
#pragma omp parallel num_threads(2) reduction(+ : sum)
    {
        unsigned seed = 5 + omp_get_thread_num();
        pair mine = {0, 0};
#pragma omp for
        for (int i = 0; i < N; i++)
            mine = turn(mine, i);
#pragma omp for
        for (int i = 0; i < N; i++)
            chain[i] += rand_r(&seed) % 10;
        sum += 3 * mine.x + mine.y;
    }
    /* A task changes its own copy of a private global. */
#pragma omp parallel for private(lock)
    for (int i = 0; i < N; i++) {
        lock = i;
#pragma omp task
        chain[i] += ++lock;
#pragma omp taskwait
        data[i] += lock;
    }
    /* The ordered block uses a name that means something else after the loop. */
#pragma omp parallel for ordered
    for (int i = 0; i < N; i++) {
        enum { count = 7 };
        data[i] += i;
#pragma omp ordered
        calls = (3 * calls + count) % 1001;
    }
    /* A chunk passes its row on from one iteration to the next. */
#pragma omp parallel
    {
        long *old = malloc(sizeof *old), *new = malloc(sizeof *new);
#pragma omp for schedule(static, 4)
        for (int i = 0; i < N; i++) {
            for (int r = 0; r < 3; r++) {
                *new = i % 4 + r ? *old + r : i;
                long *kept = old;
                old = new;
                new = kept;
            }
            data[i] += *old;
        }
        free(old);
        free(new);
    }
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < N; i++)
        sum += rand() % 100;
    for (int i = 0; i < N; i++)
        sum += (data[i] + chain[i] + list[i]) * (i % 5);
    printf("%ld %d\n", sum, calls);
    return 0;
}
