/* The host reads a kernel's data in a constexpr function, and in a lambda's copy of an array.
 */
#include <cstdio>

constexpr int element(const int *values, int at) { return values[at]; }

int main()
{
    int values[64];
#pragma omp parallel for
    for (int i = 0; i < 64; i++)
        values[i] = 3 * i;
    int fifth = element(values, 5);
    auto seventh = [values] { return values[7]; };
    std::printf("%d %d\n", fifth, seventh());
    return 0;
}
