/* A loop uses static members of a template and private ones, std::tie, lists in braces and __int128. */
#include <algorithm>
#include <cstdio>
#include <tuple>
#include <vector>

template <class T, int size> struct Table {
    static T bias, values[size];
    static T at(int k) { return values[k % size] + bias; }
};
template <class T, int size> T Table<T, size>::bias = 2;
template <class T, int size> T Table<T, size>::values[size];

class World {
    static double gravity, winds[3];

public:
    static void set(double g) { gravity = g, winds[1] = -g; }
    static double pull(int k) { return gravity * k + winds[k % 3]; }
};
double World::gravity = 1, World::winds[3] = {1, 2, 3};

static std::tuple<int, double, int> split(int k) { return {k / 10, 0.5 * k, k % 10}; }

int main()
{
    const int n = 900;
    std::vector<double> out(n);
    std::vector<long> wide(n);
    for (int round = 1; round <= 2; round++) {
        World::set(4.9 * round);
        Table<double, 5>::values[3] = round;
        Table<int, 2>::bias += round;
#pragma omp parallel for
        for (int i = 0; i < n; i++) {
            int tens, ones;
            std::tie(tens, std::ignore, ones) = split(i);
            std::tie(tens, ones) = std::make_pair(ones, tens);
            out[i] += Table<double, 5>::at(i) * Table<int, 2>::bias + World::pull(i) + std::max({tens, ones, 4});
            for (int step : {-1, 2, i})
                out[i] += step * tens;
            unsigned __int128 product = (unsigned __int128)(~0UL - i) * (0x9e3779b97f4a7c15UL + i);
            __int128 below = -(__int128)(product >> (i % 100 + 1));
            wide[i] = (long)(product % 1000000007) + (long)(below / 977 >> 70) + (below < 5) + (long)(below % 13);
        }
    }
    unsigned long hash = 0;
    for (long value : wide)
        hash = hash * 31 + value;
    std::printf("%.10e %.10e %lu\n", out[3], out[898], hash);
}
