/* A serial extreme through a macro forgets what came before a NaN, and a sum or a count in memory may
 * lie in the array that it reads. Rows that are copied may follow one another.
 * serial: 5
 */
#include <math.h>
#include <stdio.h>
#include <string.h>

#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define MIN(a, b) ((a) < (b) ? (a) : (b))

enum { N = 4000, ROW = 40 };
static double u[N], total;
static int k[N], counts[8];

static void add_up(const double *field, double *sum) {
    for (int i = 0; i < N; i++)
        *sum += field[i];
}

static void count(const int *keys, int *bins) {
    for (int i = 0; i < N; i++)
        bins[keys[i] & 7]++;
}

static void copy_rows(double *to, const double *from, int rows, int width) {
    for (int j = 0; j < rows; j++)
        memcpy(to + j * width, from + j * width, width * sizeof(double));
}

int main(int argc, char **argv) {
    double last = NAN;
    for (int step = 0; step < 6; step++) {
#pragma omp parallel for
        for (int i = 0; i < N; i++) {
            u[i] = i == (step == 2 ? 3000 : step == 3 ? N - 1 : -1) ? NAN : (N - i) * (step % 5);
            u[i] = step == 5 && i % 3 == 1 ? -0.0 : u[i];
            k[i] = i * 5 + step;
        }
        double most = -1, least = 1e9;
        for (int i = 0; i < N; i++)
            most = MAX(most, u[i]);
        for (int i = 0; i < N; i++)
            least = MIN(least, fabs(u[i]));
        add_up(u, step == 1 ? &u[7] : &total);
        count(k, step % 2 ? k + 100 : counts);
        copy_rows(u + (step % 2 ? ROW : N / 2), u, 10, ROW - 1 + argc);
        printf("%g %g %g %g %g %d %d\n", most, least, total, u[7], u[5 * ROW], counts[1], k[103]);
        total = 0;
        if (step > 2)
            for (int i = 0; i < N; i++)
                last = MAX(last, u[i]);
    }
    printf("%g\n", last);
    return 0;
}
