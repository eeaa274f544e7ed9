/* The x87's arithmetic, bit for bit: on numbers at the ends of its range, in conversions and in reductions.
 * launches: 3
 */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define KINDS 24
#define N (KINDS * KINDS)
#define PI 3.141592653589793238462643383279502884L

static long double in[KINDS] = {
    0, -0.0L, 1, -1, 3, 0.1L, -7.5L, PI, 1 + LDBL_EPSILON, 2 - LDBL_EPSILON, 1e19L, -4294967296.5L,
    LDBL_MIN, -LDBL_MIN / 3, LDBL_TRUE_MIN, LDBL_MAX, -LDBL_MAX / 7, 1e-310L, 1e-42L, 1e39L, 1e309L,
    INFINITY, -INFINITY, NAN};
static long double out[N][12];

static long double halved(long double x, int *calls)
{
    ++*calls;
    return x / 2;
}

static unsigned long bits_of(long double x)
{
    unsigned long words[2] = {0, 0};
    if (!isnan(x))
        memcpy(words, &x, 10);
    return words[0] * 7 + words[1];
}

int main(void)
{
    const long double scale = 1.0L / 3;
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        long double a = in[i / KINDS], b = in[i % KINDS], *row = out[i], parts[3] = {[1] = a};
        int calls = 0;
        double narrow = i;
        row[0] = a + b;
        row[1] = a - b;
        row[2] = a * b;
        row[3] = a / b;
        row[4] = sqrtl(fabsl(a * scale + b));
        row[5] = floorl(a / b) + 3 * ceill(-b) + powl(truncl(a), 2);
        row[6] = (a < b) + 2 * (a <= b) + 4 * (a > b) + 8 * (a >= b) + 16 * (a == b) + 32 * (a != b) + 64 * !a;
        row[7] = (double)(a * b);
        row[8] = (float)(a / b);
        row[9] = fabsl(a) < 1e18 ? (long)a - i : ~0ul - i;
        row[10] = i * PI - 1e-5L * i + 12345678901234567890123.0L / (i + 1) + 2.5e10L + parts[0] + parts[2];
        narrow += b;
        row[11] = narrow;
        row[11] *= halved(parts[1], &calls);
    }
    for (int k = 0; k < 12; k++) {
        unsigned long digest = 0;
        for (int i = 0; i < N; i++)
            digest = 31 * digest + bits_of(out[i][k]);
        printf("%lu\n", digest);
    }

    long double sum = 0.5, product = 3, most = -5, x, best = 0;
    int at = -1;
#pragma omp parallel for reduction(+ : sum) reduction(* : product) reduction(max : most) lastprivate(x)
    for (long i = 0; i < 1000; i++) {
        x = (1L << 52) + i;
        sum += x;
        product *= i % 100 ? 1 : 0.75;
        if (-x / 1e17L > most)
            most = -x / 1e17L;
    }
    printf("%lu %lu %lu %lu\n", bits_of(sum), bits_of(product), bits_of(most), bits_of(x));
#pragma omp parallel for firstprivate(scale)
    for (int i = 0; i < 1000; i++) {
        long double y = i * scale * (700 - i);
#pragma omp critical
        if (y > best) {
            best = y;
            at = i;
        }
    }
    printf("%lu %d\n", bits_of(best), at);
    return 0;
}
