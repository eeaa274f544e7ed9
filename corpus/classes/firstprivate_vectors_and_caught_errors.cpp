/* Each thread copies objects that own vectors: one that it reads, and one that is its scratch. The
 * loops may throw, in a program that catches, and use std::optional.
 */
#include <cstdio>
#include <optional>
#include <stdexcept>
#include <vector>

struct Filter {
    std::vector<double> taps;
    double gain;
};
struct BadSample {
    int at;
};

static std::optional<double> inverse(double x)
{
    if (x == 0)
        return std::nullopt;
    return 1 / x;
}

int main()
{
    const int n = 2000, width = 5;
    std::vector<double> x(n + width), y(n), window(width, -1.0);
    for (int i = 0; i < n + width; i++)
        x[i] = i * 37 % 101;
    Filter filter{{0.1, 0.2, 0.4, 0.2, 0.1}, 2.0};
    try {
#pragma omp parallel for firstprivate(filter)
        for (int i = 0; i < n; i++) {
            if (x[i] < 0)
                throw BadSample{i};
            for (size_t k = 0; k < filter.taps.size(); k++)
                y[i] += filter.gain * filter.taps[k] * inverse(x.at(i + k)).value_or(9);
        }
#pragma omp parallel for firstprivate(window)
        for (int i = 0; i < n; i++) {
            for (int k = 0; k < width; k++)
                window[k] = x[i + k] * k;
            for (int k = 0; k < width; k++)
                y[i] += window[k] * window[width - 1 - k];
        }
        std::printf("%.10e %.10e %.1f\n", y[0], y[77], window[2]);
        std::printf("%f\n", y.at(n));
    } catch (const std::out_of_range &) {
        std::printf("caught after %.10e\n", y[1999]);
    }
}
