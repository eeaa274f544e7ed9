/* Statements for the host that take an address, a size or their line, and flags that compare pointers.
 * expect: either
 */
#include <stdio.h>
#include <unistd.h>

enum { N = 200 };
static int a[N], *picked[N], notes[N], count;
static char tag[3];

static void quiet(void) {}
static void loud(void) { puts("loud"); }

int main(int argc, char **argv) {
    void (*hook)(void) = argc > 3 ? quiet : loud;
    char *log = argc > 3 ? argv[1] : (char *)-1;
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        a[i] = i;
        if (hook == loud && i == 7)
            count = write(1, "hook\n", 5) < 0;
    }
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        a[i] += i;
        if (log == (char *)-1 && i == 7)
            count = write(1, "log\n", 4) < 0;
    }
#pragma omp parallel for ordered
    for (int i = 0; i < N; i++) {
        a[i] = i * i % 97;
        if (a[i] > 90) {
#pragma omp ordered
            picked[count++] = &a[i];
        }
    }
#pragma omp parallel for ordered
    for (int i = 0; i < N; i++) {
        char tag[7] = {1};
        a[i] += tag[i % 7];
#pragma omp ordered
        notes[0] = notes[0] % 1000 * 2 + sizeof tag;
    }
#pragma omp parallel for ordered
    for (int i = 0; i < N; i++) {
        a[i] += 2;
#pragma omp ordered
        notes[1] = notes[1] % 1000 * 2 + __LINE__;
    }
    printf("%d %d %d %d %d\n", count, (int)(picked[3] - a), notes[0], notes[1], tag[0]);
    return 0;
}
