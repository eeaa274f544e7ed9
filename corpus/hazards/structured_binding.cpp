/* Names bound by reference to an element's members are read after a kernel has set it.
 * expect: device
 */
#include <cstdio>
#include <vector>

struct Point {
    double x, y;
};

int main()
{
    std::vector<Point> points(1000);
    auto &[x, y] = points[5];
#pragma omp parallel for
    for (int i = 0; i < 1000; i++)
        points[i] = {1.0 * i, 2.0 * i};
    std::printf("%f %f\n", x, y);
}
