/* Iterations change std::atomic objects, and bits of a vector<bool> that share their words. */
#include <atomic>
#include <cstdio>
#include <vector>

int main()
{
    const int n = 64 * 5 * 4;
    std::atomic<long> total{0};
    std::atomic<int> most(-1), odd(0);
    std::atomic<bool> seen(false);
    std::vector<std::atomic<unsigned>> bins(7);
    std::vector<bool> marks(n, true);
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        int value = i * 7919 % 1013, known = most.load(std::memory_order_relaxed);
        while (known < value && !most.compare_exchange_weak(known, value))
            ;
        total += value;
        bins[value % 7].fetch_add(1);
        if (value % 2)
            ++odd;
        if (value == 500)
            seen = true;
    }
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        marks[i] = i % 3 == 0;
        if (i % 7 == 0)
            marks[i].flip();
    }
    long marked = 0;
    for (int i = 0; i < n; i++)
        marked += marks[i] ? i : 0;
    std::printf("%ld %d %d %d %u %ld\n", total.load(), (int)most, odd.load(), (int)seen, bins[3].load(), marked);
}
