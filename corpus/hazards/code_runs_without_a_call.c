/* A timer's handler, cleanup functions, an exit handler and a destructor function use the results.
 * expect: either
 * diagnostic: OG401
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#define N 1000

static double *watched, *front, *back, last[N];
static volatile sig_atomic_t has_rung;
static volatile double seen;

static void fill(double *v, double offset)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        v[i] = offset + i;
}

static void ring(int number, siginfo_t *info, void *context)
{
    seen = watched[9];
    has_rung = 1;
}

static void swap(int *unused)
{
    double *old = front;
    front = back;
    back = old;
}

static void report(int status, void *v) { printf("%.1f\n", ((double *)v)[7]); }

__attribute__((destructor)) static void farewell(void) { printf("%.1f\n", last[8]); }

int main(void)
{
    struct sigaction action;
    struct itimerval soon = {{0, 0}, {0, 1000}};
    watched = calloc(N, sizeof *watched);
    front = calloc(N, sizeof *front);
    back = calloc(N, sizeof *back);
    memset(&action, 0, sizeof action);
    action.sa_sigaction = ring;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGALRM, &action, NULL);
    on_exit(report, front);
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        watched[i] = 3 * i;
    setitimer(ITIMER_REAL, &soon, NULL);
    while (!has_rung)
        continue;
    printf("%.1f\n", seen);
    for (int step = 0; step < 2; step++) {
        {
            int guard __attribute__((cleanup(swap))) = 0;
            fill(front, step);
            fill(back, 10 + step);
            printf("%.1f\n", front[2]);
        }
        printf("%.1f\n", front[2]);
    }
    fill(back, 20);
    fill(front, 30);
    fill(last, 40);
    return 0;
}
