/* Iterations sort a local array, and rows of a vector. Ties end in the order that the library gives. */
#include <algorithm>
#include <cstdio>
#include <functional>
#include <tuple>
#include <vector>

struct Entry {
    int key, tag, origin;
};

int main()
{
    const int n = 200, width = 70;
    std::vector<Entry> rows(n * width);
    for (int at = 0; at < n * width; at++)
        rows[at] = {at * 7919 % 5, at * 31 % 3, at};
    std::vector<float> median(n);
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        float window[9];
        for (int k = 0; k < 9; k++)
            window[k] = (i * 37 + k * k * 11) % 101;
        std::sort(window, window + 9, std::greater<float>());
        median[i] = window[4] + 0.001f * window[0];
    }
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        std::sort(rows.begin() + i * width, rows.begin() + i * width + i % width,
                  [](const Entry &a, const Entry &b) { return std::tie(a.key, a.tag) < std::tie(b.key, b.tag); });
    unsigned long hash = 0;
    for (const Entry &entry : rows)
        hash = hash * 31 + entry.origin;
    std::printf("%.4f %.4f %lu\n", median[3], median[150], hash);
}
