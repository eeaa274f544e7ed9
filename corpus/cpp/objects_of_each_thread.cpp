/* Each thread has objects of its own: a private vector, a vector declared in the region, and the
 * copies of a declared reduction, which a constructor starts. Elements with a destructor end last.
 * expect: either
 */
#include <algorithm>
#include <cstdio>
#include <vector>

struct Span {
    double low, high;
    Span() : low(1e9), high(-1e9) {}
    void add(double x) { low = x < low ? x : low, high = x > high ? x : high; }
    void join(const Span &other) { low = std::min(low, other.low), high = std::max(high, other.high); }
};
#pragma omp declare reduction(join : Span : omp_out.join(omp_in))

struct Watch {
    const double *cell;
    ~Watch() { std::printf("watched %.12e\n", *cell); }
};

int main()
{
    const int n = 3000;
    std::vector<double> field(n, 2.0), window(4, 1.0);
    std::vector<Watch> watches(1);
    watches[0].cell = &field[17];

#pragma omp parallel for firstprivate(window)
    for (int i = 0; i < n; i++) {
        window[0] = i, window[1] = 2 * i;
        field[i] += window[0] + window[1] + window[2];
    }

#pragma omp parallel
    {
        std::vector<double> scratch(8);
#pragma omp for
        for (int i = 0; i < n; i++) {
            for (int k = 0; k < 8; k++)
                scratch[k] = field[i] * k;
            field[i] = scratch[i % 8] + scratch[7];
        }
    }

    Span span;
#pragma omp parallel for reduction(join : span)
    for (int i = 0; i < n; i++)
        span.add(field[i]);
    std::printf("span %.12e %.12e window %.12e\n", span.low, span.high, window[0]);

#pragma omp parallel for
    for (int i = 0; i < n; i++)
        field[i] += 0.5;
    return 0;
}
