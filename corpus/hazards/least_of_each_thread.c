/* The least of the threads' minima says nothing of the team, though a loop over the team finds it.
 * So the scatter that it steers is taken at its word.
 */
#include <omp.h>
#include <stdio.h>

enum { N = 1000 };
static double speed[N];
static int order[N];

static void limit(double *step) {
    int threads = omp_get_max_threads(), where[threads];
    double least[threads];
#pragma omp parallel
    {
        double own = *step;
        int at = -1, me = omp_get_thread_num();
#pragma omp for
        for (int i = 0; i < N; i++)
            if (speed[i] < own) {
                own = speed[i];
                at = i;
            }
        least[me] = own;
        where[me] = at;
    }
    for (int i = 1; i < threads; i++)
        if (least[i] < least[0]) {
            least[0] = least[i];
            where[0] = where[i];
        }
    if (where[0] != -1)
        *step = least[0];
}

int main(void) {
    for (int i = 0; i < N; i++)
        order[i] = i * 7 % N, speed[i] = 1 + i * 13 % 101;
    double step = 50;
    for (int time = 0; time < 20; time += (int)step) {
        limit(&step);
#pragma omp parallel for
        for (int i = 0; i < N; i++)
            speed[order[i]] = speed[order[i]] / 2 + (step > 2 ? 1 : step);
    }
    printf("%g %g\n", step, speed[3]);
    return 0;
}
