/* Library code that is not read calls back into the program in each step, but reaches no array.
 * launches: 20
 * to-device: 400000
 * to-host: 1000
 */
#include <algorithm>
#include <cstdio>
#include <vector>

struct Event {
    int step;
    double size;
};

int main()
{
    const int n = 50000;
    std::vector<double> field(n, 1.0);
    std::vector<Event> events;
    for (int step = 0; step < 20; step++) {
        double sum = 0;
#pragma omp parallel for reduction(+ : sum)
        for (int i = 0; i < n; i++)
            sum += field[i] = 0.5 * field[i] + (i + step) % 4;
        events.push_back({step, sum});
        std::stable_sort(events.begin(), events.end(),
                         [](const Event &a, const Event &b) { return a.step % 3 < b.step % 3; });
    }
    std::printf("%d %.6f\n", events[9].step, events[9].size);
    return 0;
}
