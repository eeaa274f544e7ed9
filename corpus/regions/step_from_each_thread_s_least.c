/* Each thread finds its least step and where it is, and those set how long the program runs. That tells
 * no loop where its threads' shares begin, so the scatter keeps its pragma's promise.
 */
#include <omp.h>
#include <stdio.h>

enum { N = 500 };

static double speed[N];
static int order[N], turns;

static double least_step(void)
{
    int threads = omp_get_max_threads(), cells[threads];
    double steps[threads];
#pragma omp parallel
    {
        double step = 1;
        int cell = -1;
#pragma omp for
        for (int i = 0; i < N; i++)
            if (1 / speed[i] < step) {
                step = 1 / speed[i];
                cell = i;
            }
        steps[omp_get_thread_num()] = step;
        cells[omp_get_thread_num()] = cell;
    }
    for (int thread = 1; thread < threads; thread++)
        if (steps[thread] < steps[0]) {
            steps[0] = steps[thread];
            cells[0] = cells[thread];
        }
    return cells[0] < 0 ? 1 : steps[0];
}

int main(void)
{
    for (int i = 0; i < N; i++) {
        order[i] = i * 7 % N;
        speed[i] = 2 + i % 3;
    }
    for (double time = 0; time < 1; time += least_step()) {
        turns++;
#pragma omp parallel for
        for (int i = 0; i < N; i++) speed[order[i]] += i % 2 / 8.0;
    }
    printf("%d %.3f\n", turns, speed[7]);
    return 0;
}
