/* Iterations make, copy, return, grow and swap vectors of their own. Their memory is used again, so
 * a long inner loop needs no more of it than a short one.
 */
#include <algorithm>
#include <cstdio>
#include <vector>

typedef std::vector<double> State;

static State slope(const State &y, double rate)
{
    State d(y.size());
    for (size_t k = 0; k < y.size(); k++)
        d[k] = rate * y[(k + 1) % y.size()] - y[k];
    return d;
}

static State advanced(State y, double h, const State &d)
{
    for (size_t k = 0; k < y.size(); k++)
        y[k] += h * d[k];
    return y;
}

struct Run {
    int value, length;
    Run(int v, int n) : value(v), length(n) {}
};

int main()
{
    const int n = 120;
    std::vector<State> start(n);
    for (int i = 0; i < n; i++)
        start[i].assign(2 + i % 5, 1.0 + i);
    std::vector<double> end(n);
    std::vector<long> hash(n);
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        State y = start[i];
        y[0] = 0.5;
        for (int step = 0; step < 900; step++)
            y = advanced(y, 0.01, slope(advanced(y, 0.005, slope(y, 0.9)), 0.9));
        end[i] = y.front() + y.back();
    }
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        std::vector<int> path, other = {7, 8, 9};
        std::vector<Run> runs;
        for (int x = i + 1; x != 1; x = x % 2 ? 3 * x + 1 : x / 2) {
            path.push_back(x);
            runs.emplace_back(x % 7, path.size());
        }
        path.insert(path.begin() + path.size() / 2, other.begin(), other.end());
        path.erase(path.begin());
        path.pop_back();
        other.resize(i % 6, -1);
        if (i % 3 == 0)
            path.swap(other);
        long sum = other.size();
        for (int x : path)
            sum = (sum * 31 + x) % 1000003;
        for (const Run &run : runs)
            sum += run.value * run.length;
        hash[i] = sum;
    }
    long all = 0;
    for (long each : hash)
        all = (all * 31 + each) % 1000003;
    std::printf("%.10e %.10e %.1f %ld\n", end[3], end[119], start[3][0], all);
}
