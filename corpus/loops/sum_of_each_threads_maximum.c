/* The clause sums, but the loop takes a maximum. So each thread's static share has its own, which
 * starts from zero, and those are added.
 */
#include <stdio.h>

int main(void)
{
    enum { N = 5000 };
    static double x[N];
    double peaks = 100, sum = 0;
    int lows = 0;
    for (int i = 0; i < N; i++)
        x[i] = i < 1500 ? -1.0 - i : (i * 7919) % 1013 + 0.001 * i;
#pragma omp parallel for reduction(+ : peaks, sum, lows) num_threads(4)
    for (int i = 0; i < N; i++) {
        sum += x[i];
        if (x[i] > peaks)
            peaks = x[i];
        if (i % 700 - 300 - i / 1000 < lows)
            lows = i % 700 - 300 - i / 1000;
    }
    printf("%.10e %.10e %d\n", peaks, sum, lows);
    return 0;
}
