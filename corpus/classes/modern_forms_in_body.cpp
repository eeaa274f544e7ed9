/* Packs, forwarding, generic lambdas, if constexpr, bindings, conversions and small library functions.
 * expect: device
 * launches: 5
 */
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

template <class... T> auto total(T... parts) { return (parts + ... + 0); }
template <class F, class... A> decltype(auto) through(F &&f, A &&...args) { return std::forward<F>(f)(std::forward<A>(args)...); }
template <class T> T halved(T x)
{
    if constexpr (std::is_integral_v<T>)
        return x >> 1;
    else
        return x / 2;
}
struct Metres { double value; explicit operator double() const { return value; } operator bool() const { return value > 0; } };
static std::pair<int, double> split(double x) { return {int(x), x - int(x)}; }
static std::tuple<int, double, int> three(int i) { return std::make_tuple(i, i * 0.5, -i); }
struct Span { int low, high; double weight = 2; };
struct Counter {
    struct Iterator {
        int at;
        int operator*() const { return at * at; }
        Iterator &operator++() { ++at; return *this; }
        bool operator!=(const Iterator &other) const { return at != other.at; }
    };
    int count;
    Iterator begin() const { return {0}; }
    Iterator end() const { return {count}; }
};
static double checked(double x)
{
    if (x < -1e9)
        throw std::runtime_error("far too small");
    return x;
}

int main()
{
    const int n = 2000;
    std::vector<double> x(n), y(n), z(n), w(n), u(n);
    std::iota(x.begin(), x.end(), 0.25);
    auto twice = [](auto v) { return v + v; };
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        y[i] = total(i, x[i], 1.5f) + through(twice, i) + through(twice, x[i]) + halved(i) + halved(x[i]);
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        auto [whole, part] = split(x[i] * 1.5);
        auto [a, b, c] = three(i);
        Span span{whole, a};
        if (Metres length{part}; length)
            z[i] = double(length) + b + c + span.weight * (span.high - span.low) + std::get<1>(three(3));
    }
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        std::array<double, 4> row = {x[i], 3, -y[i], 7};
        std::reverse(row.begin(), row.end());
        std::swap(row[0], row[1]);
        w[i] = std::accumulate(row.begin(), row.end(), 0.0) + *std::max_element(row.begin(), row.end()) + row[0]
               + std::clamp(x[i], 10.0, 50.0);
    }
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        u[i] = checked(x.at(i));
        for (int square : Counter{i % 5})
            u[i] += square;
    }
    double least = std::numeric_limits<double>::infinity();
#pragma omp parallel for reduction(min : least) if (u.size() > 10)
    for (int i = 0; i < n; i++)
        least = std::min(least, std::abs(u[i] - 700) + std::numeric_limits<float>::epsilon());
    for (const auto *v : {&y, &z, &w, &u})
        std::printf("%.10e\n", std::inner_product(v->begin(), v->end(), x.begin(), 0.0));
    std::printf("%.10e\n", least);
}
