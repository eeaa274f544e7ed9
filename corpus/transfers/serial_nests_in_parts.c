/* Serial nests whose outer loops carry dependences, so that each store needs its own parallel loops.
 * The sums are floats, which keep their digits only if they keep their order.
 * serial: 5
 * launches: 60
 * to-device: 130000
 * to-host: 130000
 * tolerance: 0
 */
#include <stdio.h>
#include <stdlib.h>

/* The weights gather from all rows, while each row gets its own correction. */
static void normalise(float *weight, float *bias, float *out, const float *in, int rows, int width)
{
    int r, c;
    float mean;
    for (r = 0; r < rows; r++) {
        const float *row = in + r * width;
        mean = 0;
        for (c = 0; c < width; c++)
            mean += row[c];
        mean /= width;
        for (c = 0; c < width; c++) {
            weight[c] += row[c] * out[r * width + c];
            bias[c] += row[c];
            out[r * width + c] = row[c] - mean;
        }
    }
}

/* Two halves of each row are interleaved by groups, and a triangle passes between the stores. */
static void exchange(float *both, float *links, const float *in, int rows, int width, int groups)
{
    int pitch = 2 * width, size = width / groups;
    for (int r = 0; r < rows; r++)
        for (int g = 0; g < groups; g++) {
            float *link = links + (g * rows + r) * rows;
            for (int q = 0; q <= r; q++)
                for (int c = 0; c < size; c++) {
                    link[q] += 0.01f * in[q * width + g * size + c];
                    both[q * pitch + g * size + c] += 0.01f * in[r * width + g * size + c];
                }
            for (int q = 0; q <= r; q++)
                for (int c = 0; c < size; c++)
                    both[r * pitch + width + g * size + c] += 0.01f * link[q];
        }
}

/* `table` and `totals` lie in one allocation, and a row may be chosen twice. */
static void scatter(float *table, float *totals, const float *in, const int *pick, int rows, int width)
{
    for (int r = 0; r < rows; r++)
        for (int c = 0; c < width; c++) {
            table[pick[r] * width + c] += in[r * width + c];
            totals[c] += 0.5f * table[pick[r] * width + c];
        }
}

/* The second store feeds the first in the next row, so they must stay together. */
static void recur(float *a, float *b, int rows, int width)
{
    for (int r = 1; r < rows; r++)
        for (int c = 0; c < width; c++) {
            a[r * width + c] += 0.25f * b[(r - 1) * width + c];
            b[r * width + c] -= 0.25f * a[r * width + c];
        }
}

/* The old value is loaded before the first store changes it. */
static void shift(float *last, float *sums, const float *in, int rows, int width)
{
    for (int r = 0; r < rows; r++)
        for (int c = 0; c < width; c++) {
            float old = last[c];
            last[c] = in[r * width + c];
            sums[r * width + c] += old;
        }
}

static void show(const char *name, const float *a, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += a[i] * (1 + i % 17);
    printf("%s %.17g\n", name, sum);
}

int main(int argc, char **argv)
{
    int rows = 47 + argc, width = 63 + argc, groups = 1 + argc, n = rows * width;
    float *in = calloc(n, 4), *out = calloc(n, 4), *both = calloc(2 * n, 4), *other = calloc(n, 4);
    float *links = calloc(groups * rows * rows, 4), *arena = calloc(n + 4 * width, 4);
    float *weight = calloc(width, 4), *bias = calloc(width, 4), *last = calloc(width, 4);
    float *table = arena + width, *totals = table + 5 * width;
    int *pick = malloc(rows * sizeof *pick);
    for (int r = 0; r < rows; r++)
        pick[r] = r * r % 7;
    (void)argv;
    for (int step = 0; step < 8; step++) {
#pragma omp parallel for
        for (int i = 0; i < n; i++) {
            int c = i % width;
            float carried = out[i] + both[2 * i] + both[2 * i + 1] + other[i] + arena[i] + links[i];
            in[i] = (i * 7 + step) % 13 * 0.1f + 1e-9f * (carried + weight[c] + bias[c] + last[c]);
        }
        normalise(weight, bias, out, in, rows, width);
        exchange(both, links, in, rows, width, groups);
        scatter(table, totals, in, pick, rows, width);
        recur(out, other, rows, width);
        shift(last, other, in, rows, width);
    }
    show("weight", weight, width);
    show("bias", bias, width);
    show("out", out, n);
    show("both", both, 2 * n);
    show("links", links, groups * rows * rows);
    show("arena", arena, n);
    show("other", other, n);
    return 0;
}
