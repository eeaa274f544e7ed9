/* A time loop's subscripts depend on an integer that each step changes before its parallel loop. The
 * launcher needs that integer itself, so it must not stay on the device with the sum.
 * launches: 700
 */
#include <stdio.h>

enum { N = 1000 };
static unsigned long a[N], b[N], c[N];

static void show(const unsigned long *values)
{
    unsigned long hash = 0;
    for (int i = 0; i < N; i++) hash = hash * 31 + values[i];
    printf("%lu\n", hash);
}

static void slide_a_window(unsigned long *to, const unsigned long *from)
{
    unsigned long open = 1;
    int offset = 0;
    while (open) {
        open = 0;
        offset++;
#pragma omp parallel for reduction(+ : open)
        for (int i = 0; i < N / 2; i++) {
            to[i] += from[i + offset];
            open += offset < 400;
        }
    }
    printf("%d\n", offset);
}

static void walk_down_a_table(unsigned long *to, const unsigned long *table)
{
    unsigned long open = 1;
    int steps = 0, left = 1500;
    double time = 0;
    while (open) {
        open = 0;
        left -= 5;
#pragma omp parallel for reduction(+ : open)
        for (int i = 0; i < N; i++) {
            to[i] += table[left / 2];
            open += left > 0;
        }
        steps++;
        time += 0.1;
    }
    printf("%d %d %.17g\n", steps, left, time);
}

int main(void)
{
    for (int i = 0; i < N; i++) b[i] = (i * 7 + 2) % 101;
    slide_a_window(a, b);
    walk_down_a_table(c, a);
    show(a);
    show(c);
    return 0;
}
