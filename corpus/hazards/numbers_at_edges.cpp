// Infinities, NaNs, zeros and tiny numbers in complex arithmetic, conditions and extremes.
// expect: device
#include <cmath>
#include <complex>
#include <cstdio>

#define N 10

static const double values[N] = {0, -0.0, 1.5, -3, INFINITY, -INFINITY, NAN, 1e308, 3e-310, 1e-200};
static double results[4][N * N * N * N], lows[64][64], rows[64];

static unsigned long code(double x)
{
    int exponent = 0;
    return std::isnan(x) ? 1 : std::isinf(x) ? 2 + (x > 0) : (long)(std::frexp(x, &exponent) * 1e6) + exponent;
}

static void show(const char *name)
{
    unsigned long digest = 0;
    for (int i = 0; i < N * N * N * N; i++)
        for (int k = 0; k < 4; k++)
            digest = digest * 31 + code(results[k][i]);
    std::printf("%s %lu\n", name, digest);
}

template <class T> static void arithmetic(const char *name)
{
#pragma omp parallel for
    for (int i = 0; i < N * N * N * N; i++) {
        std::complex<T> a(values[i % N], values[i / N % N]), b(values[i / N / N % N], values[i / N / N / N]);
        results[0][i] = (a * b).real(), results[1][i] = (a * b).imag();
        results[2][i] = (a / b).real(), results[3][i] = (a / b).imag();
    }
    show(name);
}

int main()
{
    arithmetic<double>("complex double");
    arithmetic<float>("complex float");
#pragma omp parallel for
    for (int i = 0; i < N * N; i++) {
        double a = values[i % N];
        float b = values[i / N];
        results[0][i] = (a ? 1 : 2) + 4 * !b + 8 * (a && b) + 16 * (b || i % 2);
        results[1][i] = std::isinf(a) + 2 * std::signbit(b) + 4 * std::isnan(b) + 8 * std::isfinite(a);
        results[2][i] = b * 1e-40f / 3 + std::sqrt(i * 0.1f);
        results[3][i] = (bool)a + (unsigned char)(i * 2.5) + (int)(-i * 0.7);
    }
    show("conditions");
    double highest = NAN;
    for (int i = 0; i < 64; i++)
        for (int j = 0; j < 64; j++)
            lows[i][j] = j % 2 ? NAN : -INFINITY, rows[i] = NAN;
#pragma omp parallel for
    for (int i = 0; i < 64; i++) {
        for (int j = 0; j < 64; j++)
            rows[i] = std::fmax(rows[i], lows[i][j]);
#pragma omp critical
        highest = std::fmax(highest, lows[i][0]);
    }
    std::printf("fmax %f %f\n", highest, rows[7]);
    for (int i = 0; i < 64; i++)
        for (int j = 0; j < 64; j++)
            lows[i][j] = j == i ? NAN : -j;
#pragma omp parallel for
    for (int i = 0; i < 64; i++) {
        double most = -100;
        for (int j = 0; j < 64; j++)
            most = most > lows[i][j] ? most : lows[i][j];
        rows[i] = most;
    }
    std::printf("after a NaN %f %f\n", rows[7], rows[63]);
}
