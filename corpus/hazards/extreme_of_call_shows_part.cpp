/* Each call of std::max shows how the iterations were shared among the threads.
 * expect: host
 */
#include <algorithm>
#include <cmath>
#include <cstdio>

static double values[1000];

static double raised(double value) { return value + 1; }

int main()
{
    const int n = 1000;
    for (int i = 0; i < n; i++)
        values[i] = i == 900 ? NAN : n - i;

    double grown = 0, kept = 0, least = 1e9;
#pragma omp parallel for reduction(max : grown) num_threads(2)
    for (int i = 0; i < n; i++)
        grown = std::max(grown, raised(grown));
#pragma omp parallel for reduction(max : kept) num_threads(1)
    for (int i = 0; i < n; i++)
        kept = std::max(raised(values[i]), kept);
#pragma omp parallel for reduction(min : least) num_threads(2)
    for (int i = 0; i < n; i++)
        least = std::max(least, raised(i));
    double clamped = 0, doubled = 1;
#pragma omp parallel for reduction(max : clamped) num_threads(2)
    for (int i = 0; i < n; i++)
        clamped = std::min(std::max(clamped, values[i]), 2000.0 - i);
#pragma omp parallel for reduction(max : doubled) num_threads(2)
    for (int i = 0; i < n; i++)
        doubled = std::fmax(std::fmax(doubled, 1.0), doubled + 1);
    std::printf("%g %g %g %g %g\n", grown, kept, least, clamped, doubled);
}
