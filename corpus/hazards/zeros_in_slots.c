/* A thread's slot keeps the first zero of its share. Only the last round has both kinds.
 * expect: either
 */
#include <omp.h>
#include <stdio.h>

enum { N = 5000, TEAM = 5 };
static double values[N];
static int visits[N];

int main(void) {
    for (int round = 0; round < 3; round++) {
        double best[TEAM];
        for (int i = 0; i < N; i++)
            values[i] = i % 3 == 0 ? -1 : round == 2 && i > 2000 && (i % 1000 < 3) == (i < 4000) ? -0.0 : 0.0;
        for (int thread = 0; thread < TEAM; thread++)
            best[thread] = -5;
#pragma omp parallel num_threads(TEAM)
        {
            int me = omp_get_thread_num();
#pragma omp for
            for (int i = 0; i < N; i++) {
                visits[i]++;
                if (values[i] > best[me])
                    best[me] = values[i];
            }
        }
        for (int thread = 0; thread < TEAM; thread++)
            printf("%s %d\n", 1 / best[thread] < 0 ? "minus" : "plus", visits[thread * 1000]);
    }
    return 0;
}
