/* Reductions whose std::min and std::max are nested, or take the result of a call. A NaN is passed over. */
#include <algorithm>
#include <cmath>
#include <cstdio>

struct Vec {
    double x, y;
    double squared() const { return x * x + y * y; }
};

static int digits(int value) { return value < 10 ? 1 : value < 100 ? 2 : value < 1000 ? 3 : 4; }

static Vec forces[3000];

int main()
{
    const int n = 3000;
    for (int i = 0; i < n; i++)
        forces[i] = {i % 97 == 3 ? NAN : 1.0 + i * 37 % 101, 0.5 * (i % 13)};

    double longest = 0, shortest = 1e30;
    int widest = 0;
#pragma omp parallel for reduction(max : longest, widest) reduction(min : shortest)
    for (int i = 0; i < n; i++) {
        Vec doubled{2 * forces[i].x, 2 * forces[i].y};
        longest = std::max(longest, std::sqrt(doubled.squared()));
        shortest = std::min(shortest, forces[i].squared());
        widest = std::max(digits(i * 7 % 1001), widest);
    }
    std::printf("%.9f %.9f %d\n", longest, shortest, widest);

    double step = 1e30, peak = -1;
#pragma omp parallel for reduction(min : step) reduction(max : peak)
    for (int i = 0; i < n; i++) {
        double x = forces[i].x, y = forces[i].y + 2;
        step = std::min(std::min(step, 1 / x), 1 / y);
        peak = std::fmax(y, std::fmax(x, peak));
    }
    std::printf("%.9f %.9f\n", step, peak);
}
