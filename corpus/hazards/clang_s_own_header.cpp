// Where clang is the compiler, its omp.h must be readable although the loops are read without OpenMP.
// offload: runtime
#include <cstdio>
#include <omp.h>

int squares[100];

int main()
{
    double start = omp_get_wtime();
#pragma omp parallel for
    for (int i = 0; i < 100; i++)
        squares[i] = i * i;
    std::printf("%d %d\n", squares[99], omp_get_wtime() >= start);
}
