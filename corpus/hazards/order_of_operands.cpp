// Draws from one generator stand in operands whose order the language leaves open, or fixes.
// Two functions return an object whose copy the compiler leaves out.
// expect: either
// launches: 5
#include <algorithm>
#include <cstdio>

static unsigned draw(unsigned &seed) { return (seed = seed * 1664525u + 1013904223u) >> 20; }
static double unit(unsigned &seed) { return draw(seed) / 4096.0; }

struct Point {
    double x, y;
    Point(double x, double y) : x(x), y(y) {}
    double along(double a, double b) const { return a * x + b * y; }
};

struct Vec {
    double u, v;
    Vec() : u(0), v(0) {}
    Vec(const Vec &other) : u(other.u), v(other.v) {}
};

struct Cached {
    double value;
    int is_valid;
    Cached() : value(0), is_valid(0) {}
    Cached(const Cached &other) : value(other.value), is_valid(0) {}
};

static Vec axis(int i)
{
    Vec made;
    made.u = i, made.v = 2 * i;
    return made;
}

static Cached computed(int i)
{
    Cached result;
    result.value = i, result.is_valid = 1;
    return result;
}

static double difference(unsigned seed) { return unit(seed) - unit(seed); }
static double negated(unsigned seed) { return -unit(seed) + unit(seed); }
static double parentheses(unsigned seed) { return Point(unit(seed), unit(seed)).x; }
static double braces(unsigned seed) { return Point{unit(seed), unit(seed)}.x; }
static double method(unsigned seed) { return Point(1, 2).along(unit(seed), unit(seed)); }
static double greater(unsigned seed) { return std::max(unit(seed), 2 * unit(seed)); }
static double stored(unsigned seed)
{
    unsigned bins[4] = {0, 0, 0, 0};
    bins[draw(seed) % 4] = draw(seed);
    return bins[1];
}

int main()
{
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 256; i++)
        sum += difference(i * 2654435761u);
    std::printf("difference %.6f\n", sum);
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 256; i++)
        sum += negated(i * 2654435761u);
    std::printf("negated %.6f\n", sum);
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 256; i++)
        sum += parentheses(i * 2654435761u);
    std::printf("parentheses %.6f\n", sum);
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 256; i++)
        sum += braces(i * 2654435761u);
    std::printf("braces %.6f\n", sum);
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 256; i++)
        sum += method(i * 2654435761u);
    std::printf("method %.6f\n", sum);
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 256; i++)
        sum += greater(i * 2654435761u);
    std::printf("greater %.6f\n", sum);
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 256; i++)
        sum += stored(i * 2654435761u);
    std::printf("stored %.6f\n", sum);
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 256; i++)
        sum += axis(i).v;
    std::printf("plain copy %.6f\n", sum);
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 256; i++)
        sum += computed(i).is_valid;
    std::printf("copy that forgets %.6f\n", sum);
}
