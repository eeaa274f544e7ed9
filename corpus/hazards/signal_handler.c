/* A handler set with sigaction takes a checkpoint when the program raises its signal.
 * expect: device
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static double *field;
static volatile double saved;

static void checkpoint(int number)
{
    saved = field[7];
}

int main(void)
{
    struct sigaction action = {.sa_handler = checkpoint};
    field = calloc(1000, sizeof *field);
    sigaction(SIGUSR1, &action, NULL);
#pragma omp parallel for
    for (int i = 0; i < 1000; i++)
        field[i] = i + 1;
    raise(SIGUSR1);
    printf("%f\n", saved);
    return 0;
}
