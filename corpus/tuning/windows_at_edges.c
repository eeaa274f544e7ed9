/* Windows whose edges are guarded, clamped in a callee, wrapped and cut off, one whose radius only the
 * launch knows, and filters along a row. Whole tiles in the interior run without their tests.
 * mapping: x on x, y on y, 8 by 1 for each thread
 * mapping: x on x, y on y, 8 by 1 for each thread
 * mapping: x on x, y on y, 8 by 1 for each thread
 * mapping: x on x, y on y, 8 by 1 for each thread
 * mapping: x on x, y on y, 4 by 1 for each thread
 * mapping: i on x, 5 for each thread
 * mapping: i on x, 3 for each thread
 */
#include <stdio.h>
#include <stdlib.h>

static int clamp(int value, int low, int high)
{
    if (value < low)
        return low;
    return value > high ? high : value;
}

static void guarded(int h, int w, const int *weight, const int *in, int *out)
{
#pragma omp parallel for
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            int sum = 0;
            for (int dy = -1; dy <= 1; dy++)
                for (int dx = -2; dx <= 2; dx++) {
                    int row = y + dy, column = x + dx;
                    if (row < 0 || row >= h || (unsigned)column >= (unsigned)w)
                        continue;
                    sum += weight[(dy + 1) * 5 + dx + 2] * in[row * w + column];
                }
            out[y * w + x] = y == 500 ? 7 : sum % 1009;
        }
}

static void clamped(int h, int w, int side, const int *in, int *out)
{
#pragma omp parallel for
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            int sum = 0;
            for (int dy = 0; dy < side; dy++)
                for (int dx = 0; dx < side; dx++)
                    sum += (dy + 2 * dx) * in[clamp(y + dy - side / 2, 0, h - 1) * w + clamp(x + dx - side / 2, 0, w - 1)];
            out[y * w + x] = sum % 1009;
        }
}

static void cut_off(int h, int w, const int *in, int *out)
{
#pragma omp parallel for
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            int top = y - 1 < 0 ? 0 : y - 1, bottom = y + 1 > h - 1 ? h - 1 : y + 1, sum = 0;
            for (int row = top; row <= bottom; row++)
                for (int column = x > 2 ? x - 2 : 0; column < (x + 2 < w ? x + 2 : w); column++)
                    sum += in[row * w + column] * (row - top + 1);
            out[y * w + x] = sum % 1009;
        }
}

static void framed(size_t h, size_t w, const int *in, int *out)
{
#pragma omp parallel for
    for (size_t y = 0; y < h; y++)
        for (size_t x = 0; x < w; x++) {
            int sum = 1;
            if (y >= 1 && y + 1 < h && x != 0 && x < w - 1)
                for (size_t dy = 0; dy < 3; dy++)
                    for (size_t dx = 0; dx < 3; dx++)
                        sum += in[(y + dy - 1) * w + x + dx - 1];
            out[y * w + x] = sum % 1009;
        }
}

static void wrapped(int h, int w, const int *in, int *out)
{
#pragma omp parallel for
    for (int y = 0; y < h; y++) {
        int up = (y + h - 1) % h, down = y == h - 1 ? 0 : y + 1;
        for (int x = 0; x < w; x++)
            out[y * w + x] = (in[up * w + x] + 2 * in[down * w + x] + 3 * in[y * w + (x + 1) % w] + in[y * w + (x - 1 + w) % w]) % 1009;
    }
}

static void causal(int n, const int *tap, const int *in, int *out)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        int sum = 0;
        for (int k = 0; k < 15; k++)
            if (i >= k)
                sum += tap[k] * in[i - k];
        out[i] = sum % 1009;
    }
}

static void correlated(int n, int taps, const int *tap, const int *in, long *out)
{
    int i, k, last;
#pragma omp parallel for private(k, last)
    for (i = 0; i < n; i++) {
        long sum = last = in[i];
        for (k = 0; k < taps; k++) {
            if (i + k >= n)
                continue;
            sum += tap[k] * in[i + k] + (last > in[i + k]);
            last = in[i + k];
        }
        out[i] = sum + last;
    }
}

static void show(int n, const int *image)
{
    long sum = 0;
    for (int i = 0; i < n; i++)
        sum += image[i] * (1L + i % 61);
    printf("%ld\n", sum);
}

int main(int argc, char **argv)
{
    int h = 1026 + argc, w = 1030 + argc, n = h * w, weight[15];
    int *a = malloc(n * sizeof(int)), *b = malloc(n * sizeof(int));

    (void)argv;
    for (int i = 0; i < n; i++)
        a[i] = i * 7 % 1013;
    for (int side = 3; side <= 8; side += 5) {
        for (int k = 0; k < 15; k++)
            weight[k] = k * side % 7;
        guarded(h, w, weight, a, b);
        clamped(h, w, side, b, a);
    }
    show(n, a);
    cut_off(h, w, a, b);
    framed(h, w, b, a);
    show(n, a);
    wrapped(h, w, a, b);
    causal(n, weight, b, a);
    show(n, a);

    long *wide = malloc(n * sizeof(long));
    correlated(n, 10 + argc, weight, a, wide);
    for (int i = 0; i < n; i++)
        b[i] = wide[i] % 1009;
    show(n, b);
    return 0;
}
