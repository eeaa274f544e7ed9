/* Each iteration seeds its own engines. Whole numbers and uniform ones are the library's, bit for bit. */
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <random>
#include <vector>

int main()
{
    const int n = 60;
    std::vector<double> uniform(2 * n), shaped(n);
    std::vector<long> whole(n);
    std::bernoulli_distribution coin(0.3);
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        std::mt19937_64 wide(i);
        std::minstd_rand narrow(i + 1);
        std::uniform_int_distribution<long> any(-5, 1L << (i + 2));
        whole[i] = any(wide) ^ any(narrow) / 3;
        whole[i] += coin(narrow);
        uniform[2 * i] = std::uniform_real_distribution<double>(-1, 3)(narrow);
        uniform[2 * i + 1] = std::uniform_real_distribution<float>()(wide);
        std::normal_distribution<double> noise(1.0, 2.0);
        shaped[i] = noise(narrow) + std::exponential_distribution<double>(2.0)(narrow);
        shaped[i] -= noise(narrow);
    }
    unsigned long bits = 0, each;
    for (double value : uniform) {
        std::memcpy(&each, &value, sizeof each);
        bits = bits * 31 + each;
    }
    for (int i = 0; i < n; i += 7)
        std::printf("%ld %.10e\n", whole[i], shaped[i]);
    std::printf("%lu\n", bits);
}
