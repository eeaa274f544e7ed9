/* An admittance is infinite where the impedance is zero.
 * expect: device
 */
#include <cmath>
#include <complex>
#include <cstdio>
#include <vector>

int main()
{
    std::vector<double> size(1000);
#pragma omp parallel for
    for (int i = 0; i < 1000; i++)
        size[i] = std::abs(std::complex<double>(1, 1) / std::complex<double>(i, 0));
    std::printf("%d %f\n", std::isinf(size[0]), 1 / size[0]);
}
