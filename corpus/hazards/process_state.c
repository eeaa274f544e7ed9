/* The driver leaves the process as the program set it up: handlers from before and after the device
 * opens, default dispositions, the mask, the alternate stack, children, rand(), the environment,
 * errno and the floating-point flags.
 * expect: device
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fenv.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t caught[NSIG];
static long field[1000];

static void note(int number) { caught[number]++; }

static int count_variables(void)
{
    int count = 0;
    while (environ[count])
        count++;
    return count;
}

static void print_dispositions(void)
{
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        putchar(action.sa_handler == note ? 'h' : action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN ? '.' : '?');
    }
    stack_t stack;
    sigset_t mask;
    sigaltstack(NULL, &stack);
    sigprocmask(SIG_SETMASK, NULL, &mask);
    printf(" stack %d blocked %d\n", stack.ss_flags, sigismember(&mask, SIGTERM));
}

int main(void)
{
    signal(SIGCHLD, note);
    signal(SIGUSR2, note);
    sigaction(SIGFPE, &(struct sigaction){.sa_handler = note}, NULL);
    srand(7);
    int variables = count_variables(), first = rand();
#pragma omp parallel for
    for (int i = 0; i < 1000; i++)
        field[i] = i;
    printf("%ld\n", field[999]);
    print_dispositions();

    signal(SIGTERM, note);
    signal(SIGSEGV, note);
    feclearexcept(FE_ALL_EXCEPT);
    errno = EDOM;
#pragma omp parallel for
    for (int i = 0; i < 1000; i++)
        field[i] += 1;
    long last = field[999];
    int flags = fetestexcept(FE_ALL_EXCEPT), keeps_errno = errno == EDOM;
    printf("%ld flags %d errno %d\n", last, flags, keeps_errno);
    print_dispositions();

    raise(SIGUSR2);
    raise(SIGTERM);
    printf("caught %d %d, children %d %d\n", caught[SIGUSR2], caught[SIGTERM], caught[SIGCHLD], (int)wait(NULL));
    printf("%d %d, %d more variables\n", first, rand(), count_variables() - variables);
    return 0;
}
