/* The library leaves these functions of std::complex to C's.
 * tolerance: 1e-5
 */
#include <complex>
#include <cstdio>

int main()
{
    static std::complex<double> wide[50];
    static std::complex<float> narrow[50];
#pragma omp parallel for
    for (int i = 0; i < 50; i++) {
        const std::complex<double> z(0.1 * i - 2.05, 0.3 * (i % 7) - 1);
        wide[i] = std::sqrt(z) * std::sin(z) + std::log(z) + std::cos(z) + std::pow(z, z + 3.0) + std::pow(z, 2);
        narrow[i] = std::sqrt(std::complex<float>(z));
    }
    for (int i = 0; i < 50; i += 6)
        std::printf("%.9e %.9e %.6e\n", wide[i].real(), wide[i].imag(), narrow[i].imag());
}
