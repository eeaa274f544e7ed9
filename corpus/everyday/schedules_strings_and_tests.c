/* The thread's number under collapsed and runtime schedules, strings that are printed, an index that
 * one iteration leaves, and a maximum whose test stands outside its lock.
 * expect: device
 */
#include <omp.h>
#include <stdio.h>

#define N 60

static int owner[N * N], busy[64], score[N * N];
static char names[2][8] = {"even", "odd"};

static void show(int row)
{
    printf("%3d%% <%s> %s\n", row, names[row % 2], row > 30 ? "late" : "early");
}

int main(void)
{
    int i, j, rows = N - 3, where = -1, best = -1, all = 0;
    long sum = 0;

#pragma omp parallel for collapse(2) num_threads(3)
    for (i = 2; i < rows; i++)
        for (j = 1; j <= N - 2; j++)
            owner[i * N + j] = omp_get_thread_num() + 1;
    omp_set_schedule(omp_sched_static, 7);
#pragma omp parallel for schedule(runtime) num_threads(3)
    for (i = 0; i < N * N; i++)
        score[i] = omp_get_thread_num() * 10 + owner[i];
    omp_set_schedule(omp_sched_guided, 2);
#pragma omp parallel for schedule(runtime) num_threads(3)
    for (i = 0; i < N * N; i++)
        busy[omp_get_thread_num()] += omp_get_thread_num() >= 0;
    for (i = 0; i < N * N; i++)
        sum += score[i] * (i % 97L), all += i < 64 ? busy[i] : 0;

#pragma omp parallel for num_threads(3)
    for (i = 0; i < N; i++)
        if (i * i == 1369)
            where = i;
#pragma omp parallel for
    for (i = 0; i < N; i++) {
        char word[8] = "";
        for (int k = 0; k < i % 8; k++)
            word[k] = 'a' + (i + k) % 26;
        if (i == 13) {
            show(i);
            puts(word);
        }
    }
#pragma omp parallel for num_threads(1)
    for (i = 0; i < N * N; i++)
        if (i * 31 % 1009 > best) {
#pragma omp critical
            best = i * 31 % 1009;
        }
    printf("%ld %d %d %d\n", sum, all, where, best);
    return 0;
}
