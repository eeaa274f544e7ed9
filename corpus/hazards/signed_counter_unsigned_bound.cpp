/* An inner int counter starts at -1 and is compared with a size_t, so row 0 runs no iteration.
 * expect: device
 */
#include <cstddef>
#include <cstdio>

static double upper[600][601];

int main()
{
    std::size_t n = 600;
#pragma omp parallel for
    for (int i = 0; i < 600; i++)
        for (int j = i - 1; j < n; j++)
            upper[i][j + 1] = 1;
    std::printf("%f %f\n", upper[0][5], upper[1][5]);
}
