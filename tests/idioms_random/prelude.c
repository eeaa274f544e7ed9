#include <complex.h>
#include <ctype.h>
#include <math.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define N 61

typedef struct { int key, tag; } item;
typedef struct { long x, y; } pair;

static unsigned long out[N], list[8 * N], sums[4], guarded[4], chain;
static unsigned masks[4], peaks[4];
static _Atomic int events;
static int listed, found_count, flag;
static item finds[8 * N];
static pair net;
static omp_lock_t locks[4];
static struct { unsigned low : 3; int middle : 9; unsigned high : 17; } cells[N];
static struct { int level; } settings;
static char words[5][8] = {"", "ab", "abc1", "B a", "cab\xe9"};

static int by_key(const void *a, const void *b) { return ((const item *)a)->key - ((const item *)b)->key; }

static long depth_of(int n) { return n ? depth_of(n - 1) * 3 % 1001 + n : 0; }

static pair add(pair a, pair b) { return (pair){a.x + b.x, a.y + b.y}; }

static void raise_to(unsigned *peak, unsigned value)
{
    unsigned seen = *peak;
    while (seen < value && !__sync_bool_compare_and_swap(peak, seen, value))
        seen = *peak;
}

static unsigned long timed(unsigned long v)
{
    if (settings.level)
        v += 3 + (clock() < 0);
    return v;
}

static unsigned long untimed(unsigned long v, int i)
{
    if (i % 2 || !flag)
        return v + 1;
    return v + 5 + (clock() < 0);
}

/* No sum here depends on the order of the iterations, except `chain`, which only `ordered` changes. */
static void report(int number)
{
    unsigned long digest = chain + events + listed + 3 * net.x + 5 * net.y;
    for (int i = 0; i < listed; i++)
        digest += list[i] * list[i];
    for (int i = 0; i < found_count; i++)
        digest += (finds[i].key + 1) * (finds[i].tag + 7);
    for (int i = 0; i < N; i++)
        digest = 31 * digest + out[i] + cells[i].low + 7 * cells[i].middle + 11 * cells[i].high;
    for (int k = 0; k < 4; k++)
        digest = 31 * digest + sums[k] + 3 * guarded[k] + 5 * masks[k] + 7 * peaks[k];
    printf("program %d: %lu\n", number, digest);
}

static void reset(int level)
{
    flag = settings.level = level;
    chain = events = listed = found_count = net.x = net.y = 0;
    for (int k = 0; k < 4; k++) {
        sums[k] = guarded[k] = masks[k] = peaks[k] = 0;
        omp_init_lock(&locks[k]);
    }
    memset(cells, 0, sizeof cells);
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out[i] = 977 * i + level;
}
