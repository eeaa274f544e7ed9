/* Loops without a pragma between kernels, each with one reason to stay.
 * serial: 0
 * launches: 52
 */
#include <stdio.h>

#define N 3000

static double a[N];
static int place[N], limit[N], last_counter;

static void kernel(void)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        a[i] = 0.5 * a[i] + (i + place[i] + limit[i]) % 9;
}

static void leaves_global(void)
{
    for (last_counter = 0; last_counter < N; last_counter += 7)
        a[last_counter] += 1.0;
}

int main(void)
{
    double sum = 0.0, last = 0.0, carried = 0.0, scratch[2];
    float total = 0.0f;
    int i;

    for (i = 0; i < N; i++)
        place[i] = i * i % 50;
    for (int step = 0; step < 4; step++) {
        kernel();
        for (i = 1; i < N; i++) /* a dependence */
            a[i] = 0.5 * (a[i] + a[i - 1]);
        kernel();
        for (i = 0; i < N - 1; i++) /* the reverse */
            a[i] = a[i + 1];
        kernel();
        for (i = 0; i < N; i++) /* several iterations store to one place */
            a[place[i]] = i;
        kernel();
        for (i = 0; i < N; i++)
            a[i / 2] = i % 10;
        kernel();
        for (i = 0; i < N; i++) { /* a sum, whose order shows */
            a[i] += 0.1;
            total += (float)a[i];
        }
        kernel();
        for (i = 0; i < N; i++) { /* scalars that are read afterwards */
            last = a[i];
            a[i] = last + 1.0;
        }
        kernel();
        for (i = 0; i < N; i += 7)
            a[i] = 2.0;
        sum += i + last;
        kernel();
        leaves_global();
        kernel();
        for (i = 0; i < N; i++) { /* values that are carried along */
            a[i] += carried;
            carried = i % 2;
        }
        kernel();
        for (i = 0; i < N; i++) {
            scratch[i % 2] = a[i];
            a[i] = i ? scratch[0] + 0.5 * scratch[1] : 0.0;
        }
        kernel();
        for (i = 0; i < N; i++) { /* early ends */
            if (a[i] > 12.0)
                break;
            a[i] = 1.0;
        }
        kernel();
        limit[100] = N;
        for (i = 0; i < limit[100]; i++)
            limit[i] = 3;
        kernel();
        for (i = 0; i < N; i++) { /* output */
            a[i] += 1.0;
            if (i % 1000 == 0)
                printf("%d %.6f\n", i, a[i]);
        }
        sum += last_counter;
    }
    for (i = 0; i < N; i++)
        sum += a[i] * (i % 7 + 1);
    printf("%.12e %a\n", sum, total);
    return 0;
}
