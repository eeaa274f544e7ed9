// <xmmintrin.h> includes <stdlib.h>, which in C++ makes an unqualified `abs` of a double a double.
// expect: device
#include <cmath>
#include <cstdio>
#include <xmmintrin.h>

static double error[100];

int main() {
    double norm = 0;
    for (int i = 0; i < 100; i++)
        error[i] = -0.005 * i;
#pragma omp parallel for reduction(+ : norm)
    for (int i = 0; i < 100; i++)
        norm += abs(error[i]);
    std::printf("%.2f\n", norm);
}
