/* The macro forgets all that came before a NaN, so the CPU runs its loop again. The `if` does not.
 * serial: 2
 */
#include <math.h>
#include <stdio.h>

#define MAX(a, b) ((a) > (b) ? (a) : (b))
enum { N = 5000 };
static double a[N];

int main(void) {
    for (int i = 0; i < N; i++)
        a[i] = i == N - 7 ? NAN : N - i;
    for (int step = 0; step < 3; step++) {
#pragma omp parallel for
        for (int i = 0; i < N; i++)
            a[i] += 1;
        double late = 0, most = 0;
        for (int i = 0; i < N; i++)
            late = MAX(late, a[i]);
        printf("%g\n", late);
        for (int i = 0; i < N; i++)
            if (a[i] > most)
                most = a[i];
        printf("%g\n", most);
    }
    return 0;
}
