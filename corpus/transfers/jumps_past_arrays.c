/* A goto enters the scope of one automatic array and longjmp leaves that of another, so neither
 * can stay on the device. Both must still be current after each loop.
 * launches: 3
 */
#include <setjmp.h>
#include <stdio.h>

#define N 3000

static jmp_buf bail;

static void give_up(int seed)
{
    int work[N];
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        work[i] = seed * i;
    printf("work %d\n", work[N - 1]);
    longjmp(bail, 1);
}

static void resume(int skip)
{
    if (skip)
        goto late;
    int table[N];
    puts("from the start");
late:
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        table[i] = skip + i;
    printf("table %d\n", table[N / 2]);
}

int main(void)
{
    if (setjmp(bail) == 0)
        give_up(3);
    resume(0);
    resume(1);
    return 0;
}
