/* Reductions whose updates pass through choices, temporaries, loops and callees.
 * launches: 5
 */
#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdio>
#include <functional>
#include <numeric>
#include <vector>

static const int n = 3000;
static double a[n], b[n];
static int keys[n];

static double distance(int i) { return std::fabs(a[i] - b[i]); }

static long larger(long x, long y)
{
    if (x > y)
        return x;
    return y;
}

static unsigned with_bits(unsigned seen, int key)
{
    for (int bit = 0; bit < 30; bit += 3) {
        if (key % 7 == bit % 7)
            continue;
        if (key >> bit & 1)
            seen |= 1u << bit;
    }
    return seen;
}

int main()
{
    std::vector<long> rows(n * 4);
    for (int i = 0; i < n; i++) {
        a[i] = i % 17 - 30.5, b[i] = i * 7 % 23 - 40.25, keys[i] = i * 37 % 1009;
        std::iota(&rows[4 * i], &rows[4 * i] + 4, i % 5);
    }

    double most = -1e9, least = 1e9, widest = 0, dot = 3;
#pragma omp parallel for reduction(max : most, widest) reduction(min : least) reduction(+ : dot)
    for (int i = 0; i < n; i++) {
        most = std::max({most, a[i], b[i]});
        least = std::min({a[i], least, b[i]});
        widest = std::max(distance(i), widest);
        dot = std::fma(a[i], b[i], dot);
    }
    printf("%g %g %g %.3f\n", most, least, widest, dot);

    long total = 5, twice = 0, squares = 0;
#pragma omp parallel for reduction(+ : total, twice, squares)
    for (int i = 0; i < n; i++) {
        auto first = rows.begin() + 4 * i;
        total = std::accumulate(first, first + 4, total);
        twice = std::accumulate(first, first + 4, twice, std::plus<long>());
        squares = std::accumulate(first, first + 4, squares, [](long s, long x) { return s + x * x; });
    }
    printf("%ld %ld %ld\n", total, twice, squares);

    int odd = 0, small = 0, balance = 0, counts[5] = {0};
#pragma omp parallel for reduction(+ : odd, small, balance, counts[:5])
    for (int i = 0; i < n; i++) {
        odd = keys[i] % 2 ? odd + 1 : odd;
        keys[i] < 100 && small++;
        keys[i] % 3 ? balance++ : balance--;
        counts[i % 5] = keys[i] > 500 ? counts[i % 5] + 2 : counts[i % 5];
    }
    printf("%d %d %d %d %d\n", odd, small, balance, counts[0], counts[4]);

    long peak = LONG_MIN, sum = 0;
    unsigned long lowest = ULONG_MAX;
    unsigned seen = 0;
#pragma omp parallel for reduction(max : peak) reduction(min : lowest) reduction(| : seen) reduction(+ : sum)
    for (int i = 0; i < n; i++) {
        peak = larger(larger(-keys[i] - 5, peak), -i - 9);
        lowest = std::min({lowest, ~0ul - keys[i], ~0ul - 3});
        seen = with_bits(seen, keys[i]);
        long running = sum;
        for (int k = 0; k < i % 4; k++)
            running += rows[4 * i + k];
        sum = running;
    }
    printf("%ld %lu %u %ld\n", peak, lowest, seen, sum);

    int hits = 0;
#pragma omp parallel
    {
        int own = 0;
#pragma omp for
        for (int i = 0; i < n; i++)
            own = keys[i] % 5 == 0 ? own + 1 : own;
#pragma omp atomic
        hits += own;
    }
    printf("%d\n", hits);
}
