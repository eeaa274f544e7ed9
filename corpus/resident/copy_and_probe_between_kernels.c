/* Each step copies the new field to the old one, takes its largest value, and probes a few cells.
 * serial: 2
 * launches: 40
 * to-device: 640000 (both fields at most once)
 * to-host: 2000 (the maxima and the probes)
 * offload: kernels
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct state {
    double *old, *new;
    int n, probes[6];
};

static void allocate(double **field, int n) { *field = calloc(n, sizeof **field); }

int main(void)
{
    struct state s = {.n = 40000, .probes = {5, 39000, 17000, 2200, 9000, 31000}};
    double seen = 0;
    allocate(&s.old, s.n);
    allocate(&s.new, s.n);
    for (int step = 0; step < 20; step++) {
#pragma omp parallel for
        for (int i = 1; i < s.n - 1; i++)
            s.new[i] = 0.5 * (s.old[i - 1] + s.old[i + 1]) + i % 11;
        memcpy(s.old, s.new, s.n * sizeof *s.old);
        double largest = 0;
        for (int i = 0; i < s.n; i++)
            if (s.new[i] > largest)
                largest = s.new[i];
        for (int k = 0; k < 6; k++)
            seen += s.old[s.probes[k]] / largest;
    }
    printf("%.12e\n", seen);
    return 0;
}
