// Declared reductions over std::complex, and a local array of them whose length is a variable.
#include <complex>
#include <cstdio>
#include <vector>

using Complex = std::complex<double>;
#pragma omp declare reduction(total : Complex : omp_out += omp_in)
#pragma omp declare reduction(+ : Complex : omp_out = omp_out + omp_in) initializer(omp_priv = 0)

int main(int argc, char **) {
    const int count = 1000;
    int terms = 2 + argc;
    std::vector<Complex> waves(count);
#pragma omp parallel for
    for (int i = 0; i < count; i++) {
        Complex powers[terms * terms];
        powers[1] += Complex(i, 2);
        waves[i] = powers[1] * powers[1] + powers[terms];
    }
    Complex first(1, 1), second;
#pragma omp parallel for reduction(total : first) reduction(+ : second)
    for (int i = 0; i < count; i++) {
        first += waves[i];
        second += 2.0 * waves[i];
    }
    std::printf("%.1f %.1f %.1f\n", first.real(), first.imag(), second.imag());
}
