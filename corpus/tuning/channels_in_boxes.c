/* Convolution layers and a potential on a grid. Each thread takes a box of points that share loads, and
 * the sizes leave parts of boxes over.
 * tolerance: 1e-6
 * mapping: x on x, y on y, 4 of o for each thread, 8 of y for each thread
 * mapping: x on x, y on y, o on z, 4 of o for each thread, 8 of y for each thread
 * mapping: x on x, y on y, 8 of y for each thread
 */
#include <stdio.h>
#include <stdlib.h>

static float weight[4][2][3][3];

static void layer(int h, int w, const float *in, float *out)
{
#pragma omp parallel for collapse(2)
    for (int o = 0; o < 4; o++)
        for (int y = 1; y < h - 1; y++)
            for (int x = 1; x < w - 1; x++) {
                float sum = 0.5f;
                for (int c = 0; c < 2; c++)
                    for (int dy = 0; dy < 3; dy++)
                        for (int dx = 0; dx < 3; dx++)
                            sum += weight[o][c][dy][dx] * in[(c * h + y + dy - 1) * w + x + dx - 1];
                out[(o * h + y) * w + x] = sum > 0 ? sum : 0;
            }
}

/* It tests for the edges, and sums in memory. */
static void padded(int outputs, int inputs, int h, int w, const float *taps, const float *in, float *out)
{
    int o, y, x, c, dy, dx;
#pragma omp parallel for private(y, x, c, dy, dx)
    for (o = 0; o < outputs; o++) {
        const float *own = taps + o * inputs * 9;
        for (y = 0; y < h; y++)
            for (x = 0; x < w; x++)
                for (c = 0; c < inputs; c++)
                    for (dy = -1; dy <= 1; dy++) {
                        int row = y + dy;
                        if (row < 0 || row >= h)
                            continue;
                        for (dx = -1; dx <= 1; dx++)
                            if (x + dx >= 0 && x + dx < w)
                                out[(o * h + y) * w + x] += own[c * 9 + dy * 3 + dx + 4] * in[(c * h + row) * w + x + dx];
                    }
    }
}

/* Its points skip different charges. */
static double potential(int h, int w, int charges, const float *at, float *out)
{
    double total = 0;
#pragma omp parallel for reduction(+ : total)
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            double sum = 0;
            int near = 0;
            for (int k = 0; k < charges; k++) {
                float dx = x - 40 * at[2 * k], dy = y - 40 * at[2 * k + 1];
                if (dy * dy < 90) {
                    near++;
                    continue;
                }
                sum += 1 / (dx * dx + dy * dy);
            }
            out[y * w + x] += near;
            total += sum;
        }
    return total;
}

int main(int count, char **words)
{
    int h = 522 + count, w = 520, size = 4 * h * w;
    float *in = malloc(size * sizeof(float)), *out = calloc(size, sizeof(float));
    double sum = 0;
    (void)words;
    for (int at = 0; at < 72; at++)
        weight[at / 18][at / 9 % 2][at / 3 % 3][at % 3] = at * 37 % 23 - 9;
    for (int at = 0; at < size; at++)
        in[at] = at % 13;
    layer(h, w, in, out);
    padded(6, 2, 421, 423, in + 5, in, out);
    padded(6, 0, 421, 423, in, in, out);
    printf("%.7e\n", potential(h, w, 5, in, out));
    for (int at = 0; at < size; at++)
        sum += (at % 61 + 1) * (double)out[at];
    printf("%.0f\n", sum);
    return 0;
}
