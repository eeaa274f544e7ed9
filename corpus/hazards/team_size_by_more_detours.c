/* Each loop's iterations meet only within a thread's share, whose ends the program has learnt.
 * expect: host
 * diagnostic: OG324
 */
#include <omp.h>
#include <stdio.h>
#include <string.h>

enum { N = 1000 };
static int by_return[N], by_struct[N], by_float[N], by_library[N], by_choice[N];
static int width = 1, chosen = 1;

static void choose(int size) {
    if (size != 5)
        return;
    width = N / 5;
}

static int widen(void) { return chosen = N / 5; }

int main(void) {
    omp_set_num_threads(5);
    int size = omp_get_max_threads();
    static float marks[N];
    static char cuts[N];
    struct { int parts[1]; } given, copy;
    given.parts[0] = size;
    copy = given;
    choose(size);
    int ignored = size == 5 ? widen() : 0;
    for (int thread = 0; thread < size; thread++)
        marks[thread * (N / size)] = 1;
    for (int i = 0; i < N; i++)
        if (i % (N / size) == 0)
            memset(cuts + i, 1, 1);
    for (int i = 0, marked = 0, cut = 0; i < N; i++) {
        by_return[i] = i / width;
        by_struct[i] = i / (N / copy.parts[0]);
        by_float[i] = marked += marks[i] > 0;
        by_library[i] = cut += cuts[i];
        by_choice[i] = i / chosen;
    }
    static int out_return[N];
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out_return[by_return[i]] = out_return[by_return[i]] * 3 % 1001 + i;
    printf("%d\n", out_return[1]);
    static int out_struct[N];
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out_struct[by_struct[i]] = out_struct[by_struct[i]] * 3 % 1001 + i;
    printf("%d\n", out_struct[1]);
    static int out_float[N];
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out_float[by_float[i]] = out_float[by_float[i]] * 3 % 1001 + i;
    printf("%d\n", out_float[1]);
    static int out_library[N];
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out_library[by_library[i]] = out_library[by_library[i]] * 3 % 1001 + i;
    printf("%d\n", out_library[1]);
    static int out_choice[N];
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out_choice[by_choice[i]] = out_choice[by_choice[i]] * 3 % 1001 + i;
    printf("%d\n", out_choice[1]);
    printf("%d\n", ignored);
    return 0;
}
