/* Finds go to lists: as structs and pairs under a lock, and into a vector of each thread's own, whose
 * contents the program shows. Sums stand under mutexes and in an `ordered` block.
 */
#include <algorithm>
#include <cstdio>
#include <mutex>
#include <omp.h>
#include <pthread.h>
#include <utility>
#include <vector>

struct Point {
    float x, y;
    Point(float x, float y) : x(x), y(y) {}
};

struct Find {
    char kind;
    Point at;
    long key;
};

static bool is_prime(int n)
{
    for (int d = 2; d * d <= n; d++)
        if (n % d == 0)
            return false;
    return true;
}

static void records()
{
    std::vector<Find> finds;
    std::vector<std::pair<int, double>> pairs;
#pragma omp parallel for schedule(dynamic)
    for (int i = 2; i < 900; i++)
        if (is_prime(i)) {
            const Find find = {char('a' + i % 7), Point(i, -0.5f * i), -5000000000L * i};
            auto pair = std::make_pair(i, 1.0 / i);
#pragma omp critical
            {
                finds.push_back(find);
                pairs.push_back(pair);
            }
        }
    std::sort(finds.begin(), finds.end(), [](const Find &a, const Find &b) { return a.key < b.key; });
    std::sort(pairs.begin(), pairs.end());
    std::printf("%zu %c %g %g %ld\n", finds.size(), finds[9].kind, finds[9].at.x, finds[9].at.y, finds[9].key);
    std::printf("%d %g\n", pairs[20].first, pairs[20].second);
}

static void own_lists(int n)
{
    std::vector<std::vector<int>> kept(3);
#pragma omp parallel num_threads(3)
    {
        std::vector<int> mine = {-1};
        std::vector<int> &slot = kept[omp_get_thread_num()];
#pragma omp for schedule(static, 7) nowait
        for (int i = 2; i < n; i++)
            if (is_prime(i))
                mine.push_back(i);
        slot = mine;
#pragma omp for
        for (int i = n; i > 1; i--)
            if (is_prime(2 * i + 1))
                slot.push_back(i);
    }
    for (const auto &list : kept) {
        unsigned hash = 0;
        for (int each : list)
            hash = 31 * hash + each;
        std::printf("%zu %u\n", list.size(), hash);
    }
}

static void mutexes()
{
    std::mutex first, second;
    pthread_mutex_t third = PTHREAD_MUTEX_INITIALIZER;
    std::vector<int> bins(10);
    long total = 0, most = 0;
#pragma omp parallel for
    for (int i = 0; i < 4000; i++) {
        int value = i * i % 10;
        second.lock();
        total += value;
        second.unlock();
        pthread_mutex_lock(&third);
        if (i % 333 > most)
            most = i % 333;
        pthread_mutex_unlock(&third);
        std::lock_guard<std::mutex> guard(first);
        bins[value]++;
    }
    std::printf("%ld %ld %d\n", total, most, bins[6]);
}

static void ordered_parts()
{
    static int squares[300];
    long sum = 0;
    int done = 0;
#pragma omp parallel for ordered reduction(+ : sum)
    for (int i = 0; i < 300; i++) {
        int cube = i * i * i;
#pragma omp ordered
        sum += cube;
    }
#pragma omp parallel for
    for (int i = 0; i < 300; i++) {
        squares[i] = i * i;
#pragma omp critical
        {
            done++;
            if (done % 100 == 0)
                std::printf("%d done\n", done);
        }
    }
    std::printf("%ld %d\n", sum, squares[299]);
}

int main()
{
    records();
    own_lists(700);
    own_lists(4);
    own_lists(0);
    mutexes();
    ordered_parts();
}
