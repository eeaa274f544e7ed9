// One operand changes what another reads, where C++ or the compiler fixes which comes first.
#include <algorithm>
#include <complex>
#include <cstdio>
#include <tuple>
#include <vector>

const int n = 64;

static int advance(int &k) { return ++k; }
static int draw(unsigned &seed) { return (seed = seed * 1664525u + 1013904223u) >> 26; }
static int raise_both(int *two) { return two[0] += 10, two[1] += 10, 3; }
static int once(int x) { return x + 1; }
static int sevenfold(int x) { return 7 * x; }

struct Tally {
    static const int weight = 3;
    static int twice(int x) { return 2 * x; }
    int value;
    void add(int x) { value = 3 * value + x; }
    int operator[](int x) const { return 10 * value + x; }
};

struct Shelf {
    Tally tally;
};

static int path_weight(const std::pair<int, int> *parents, int node)
{
    int weight, sum = 0;
    while (node) {
        std::tie(node, weight) = parents[node];
        sum += weight;
    }
    return sum;
}

static int object_first(int i)
{
    Tally tallies[4] = {{i}, {1}, {2}, {3}};
    int k = 0;
    tallies[k].add(advance(k));
    int looked_up = tallies[k][advance(k)];
    return looked_up + 100 * tallies[0].value;
}

static int callee_first(int i)
{
    int (*functions[2])(int) = {once, sevenfold};
    int k = 0;
    return functions[k](advance(k) + i);
}

static int row_first(const std::vector<std::vector<int>> &rows, int k) { return rows[k].at(advance(k)); }

static int drawn(unsigned seed)
{
    std::complex<double> z(draw(seed), draw(seed));
    std::vector<int> copies(draw(seed) % 5 + 1, draw(seed));
    auto difference = [](int a, int b) { return a - 2 * b; };
    return int(z.real() - 2 * z.imag()) + int(copies.size()) * copies[0] + difference(draw(seed), draw(seed));
}

static int read_last(int i)
{
    int two[2] = {i, i + 1}, k = 0;
    return std::max(raise_both(two), two[k++]);
}

static int unused_but_evaluated(int i)
{
    Shelf shelves[3] = {};
    int k = 0;
    int sum = shelves[k++].tally.weight;
    sum += shelves[k++].tally.twice(i);
    sum += __builtin_expect(i > 3, k++ > 0);
    return 10 * sum + k;
}

static int swapped_meanwhile(int i)
{
    std::vector<int> own{i, i + 1, i + 2}, other{100, 200, 300};
    int sum = 0;
    for (int x : own) {
        sum = 3 * sum + x;
        if (x == i)
            own.swap(other);
    }
    return sum;
}

int main()
{
    std::vector<std::pair<int, int>> parents(n);
    std::vector<std::vector<int>> rows(n + 1, std::vector<int>(n + 1));
    for (int i = 0; i < n; i++) {
        parents[i] = {i / 2, i % 7 + 1};
        for (int j = 0; j <= n; j++)
            rows[i][j] = i * n + j;
    }
    static int results[n][8];
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        results[i][0] = path_weight(parents.data(), i);
        results[i][1] = object_first(i);
        results[i][2] = callee_first(i);
        results[i][3] = row_first(rows, i);
        results[i][4] = drawn(i * 7919u);
        results[i][5] = read_last(i);
        results[i][6] = unused_but_evaluated(i);
        results[i][7] = swapped_meanwhile(i);
    }
    for (int i = 0; i < n; i += 9) {
        for (int result : results[i])
            std::printf("%d ", result);
        std::puts("");
    }
}
