/* What every generated program starts with. Any two vectors are the same or do not overlap. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SIDE 24
#define N (SIDE * SIDE)
#define BUMP(v, at) do { (v)[at] += 3; (v)[0] ^= (v)[at]; } while (0)
#define TWICE(v) (v)[1]++; note((v)[2])
#define LATE(v, at) do { (v)[at]++; stir(v); note((v)[at]++); } while (0)
#define AT(v, row, column) (v)[(row) * SIDE + (column)]

typedef unsigned long word;
struct box { int count; word *front, *back; };
struct __attribute__((may_alias)) head { int count; word *front; };
struct __attribute__((may_alias)) tail { word *last; };
struct errand { word *data; int from; };
struct pair { word left, right; };
struct link { word *data; struct link *next; };

static word first[N], second[N], apart[N], *shared, *rows[3], digest, turn;
static struct box box, *boxed = &box;
static struct link chain[2];
static FILE *spool;

static void note(word value) { digest = digest * 31 + value; }
static int coin(int sides) { return (turn = turn * 6364136223846793005UL + 1) % 1009 % sides == 0; }
static word get(const word *v, int at) { return v[at]; }
static void put(word *v, int at, word value) { v[at] = value; }
static word *either(word *a, word *b) { return coin(2) ? a : b; }

static int ascending(const void *a, const void *b)
{
    return (*(const word *)a > *(const word *)b) - (*(const word *)a < *(const word *)b);
}

static void fill(word *v, int count, word salt)
{
    for (int i = 0; i < count; i++)
        v[i] = salt * i + 7;
}

static void look(word *v)
{
    for (const word *end = v + N; v < end;)
        note(*v++);
}

static void *run_errand(void *given)
{
    struct errand *job = given;
    for (int i = job->from; i < N; i++)
        job->data[i] += i;
    return NULL;
}

static void spoil(word *v) { v[turn % N] += 5; }
static void (*hooks[2])(word *) = {look, spoil};

static word descend(const word *v, int count)
{
    return count < 9 ? v[count - 1] : descend(v, count / 2) + 3 * descend(v + count / 2, count / 2);
}

static void blend(word *to, const word *from, int low, int high)
{
#pragma omp parallel for
    for (int i = low; i < high; i++)
        to[i] = 3 * to[i] + from[i];
}

static void reset(word *v, int low, int high, word salt)
{
#pragma omp parallel for
    for (int i = low; i < high; i++)
        v[i] = salt + i;
}

static word stir(word *v)
{
    word sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < N; i++) {
        v[i] = 5 * v[i] + 1;
        sum += v[i];
    }
    return sum;
}

static void shared_step(word *v)
{
#pragma omp for
    for (int i = 0; i < N; i++)
        v[i] += v[i] / 8 + i;
}
