// Each static variable of a declaration is its function's own, and has its initialiser.
#include <cstdio>

int sums[99];

int main()
{
    static const int dx[2] = {1, 2}, dy[2] = {3, 4};
#pragma omp parallel for
    for (int i = 0; i < 99; i++)
        sums[i] = 10 * dx[i % 2] + dy[i % 2];
    std::printf("%d %d\n", sums[2], sums[3]);
}
