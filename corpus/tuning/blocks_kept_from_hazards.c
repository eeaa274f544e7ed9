/* Loops that a block must not share, or not give to different blocks. Each function's comment says why.
 * mapping: j within a block, p on y
 * mapping: j within a block, p on y
 * mapping: j within a block, p on y
 * mapping: p on x
 * mapping: p on x
 * mapping: p on x
 * mapping: p on x
 * mapping: j within a block, p on y
 * races: none
 * launches: 8
 */
#include <assert.h>
#include <stdio.h>

enum { P = 7, N = 20, M = 100 };

static double a[P][N][M], line[P][M];

/* The buffer carries the row before, so i stays in order. */
static void carried_buffer(int n, int m)
{
#pragma omp parallel for
    for (int p = 0; p < P; p++) {
        double above[M];
        for (int i = 0; i < n; i++) {
            for (int j = 0; j < m; j++)
                a[p][i][j] += i ? above[m - 1 - j] : 1.0;
            for (int j = 0; j < m; j++)
                above[j] = 0.5 * a[p][i][j];
        }
    }
}

/* Only some rows refill the buffer's end. */
static void partly_refilled(int n, int m)
{
#pragma omp parallel for
    for (int p = 0; p < P; p++) {
        double buffer[M];
        for (int i = 0; i < n; i++) {
            for (int j = 0; j < m - i; j++)
                buffer[j] = a[p][i][j];
            for (int j = 0; j < m; j++)
                a[p][i][j] = buffer[m - 1 - j];
        }
    }
}

/* One thread runs the recurrence. */
static void dependent_loop(int m)
{
#pragma omp parallel for
    for (int p = 0; p < P; p++) {
        double sums[M];
        for (int j = 0; j < m; j++)
            sums[j] = a[p][1][j];
        for (int k = 1; k < m; k++)
            sums[k] += 0.5 * sums[k - 1];
        for (int j = 0; j < m; j++)
            line[p][j] = sums[m - 1 - j];
    }
}

/* The last value of a scalar is used. */
static void live_scalar(int m)
{
#pragma omp parallel for
    for (int p = 0; p < P; p++) {
        double buffer[M], last = 0.0;
        for (int j = 0; j < m; j++)
            buffer[j] = last = a[p][2][j];
        line[p][0] += last + buffer[p];
    }
}

/* The same for a field and for a small array. */
static void live_parts(int m)
{
#pragma omp parallel for
    for (int p = 0; p < P; p++) {
        struct { double value, before; } seen = {0.0, 0.0};
        double ends[2] = {0.0, 0.0};
        for (int j = 0; j < m; j++) {
            seen.value = a[p][3][j];
            a[p][3][j] += seen.before;
            seen.before = seen.value;
        }
        for (int j = 0; j < m; j++)
            line[p][j] += ends[j % 2] = a[p][4][j];
        line[p][1] += ends[0];
    }
}

/* A thread that stopped or left alone would miss the next barrier. */
static void divergent(int m)
{
#pragma omp parallel for
    for (int p = 0; p < P; p++) {
        double buffer[M];
        for (int j = 0; j < m; j++) {
            assert(line[p][j] >= 0.0);
            buffer[j] = line[p][j];
        }
        for (int j = 0; j < m; j++) {
            if (j > 50 + p)
                break;
            a[p][5][j] = buffer[m - 1 - j];
        }
    }
}

static void shift(int m, const double *from, double *to)
{
    for (int j = 1; j < m; j++)
        to[j] = from[j - 1];
}

/* The callee's loop is independent in one call only. */
static void one_call_overlaps(int m)
{
#pragma omp parallel for
    for (int p = 0; p < P; p++) {
        double buffer[M];
        shift(m, line[p], buffer);
        shift(m / 2, buffer + 1, buffer + 1);
        line[p][2] += buffer[40] + buffer[70];
    }
}

/* Rows of the buffer overlap if they are longer than its pitch, which only the launch can tell. */
static void overlapping_rows(int n, int m)
{
#pragma omp parallel for
    for (int p = 0; p < P; p++) {
        double buffer[M];
        for (int j = 0; j < n; j++)
            for (int k = 0; k < m; k += 2)
                buffer[j * 16 + k] = a[p][j][k];
        line[p][3] += buffer[16] + buffer[34];
    }
}

int main(void)
{
    double *all = &a[0][0][0], sum = 0.0;

    for (int i = 0; i < P * N * M; i++)
        all[i] = i * 7 % 23 * 0.25;
    carried_buffer(N, M);
    partly_refilled(N, M);
    dependent_loop(M);
    live_scalar(M);
    live_parts(M);
    divergent(M);
    one_call_overlaps(M);
    overlapping_rows(4, 16);
    overlapping_rows(4, 40);
    for (int i = 0; i < P * N * M; i++)
        sum += (all[i] + line[i % P][i % M]) * (i % 251 + 1);
    printf("checksum %.14e\n", sum);
    return 0;
}
