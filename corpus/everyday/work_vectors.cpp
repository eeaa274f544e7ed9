/* A thread keeps one vector for all its iterations, each of which starts it afresh.
 */
#include <cstdio>
#include <vector>

int main()
{
    const int n = 300;
    std::vector<long> out(n), pattern = {3, 1, 4};
    std::vector<int> digits = {7, 7};
#pragma omp parallel
    {
        std::vector<int> divisors;
        std::vector<long> copy(50);
        divisors.reserve(64);
#pragma omp for
        for (int i = 1; i < n; i++) {
            divisors.clear();
            for (int d = 1; d <= i; d++)
                if (i % d == 0)
                    divisors.push_back(d);
            copy = pattern;
            copy[i % 3] += divisors[divisors.size() / 2];
            out[i] = copy[0] * copy[1] + copy[2] + copy.size();
        }
    }
#pragma omp parallel for private(digits)
    for (int i = 0; i < n; i++) {
        digits.assign(2, 1);
        for (int rest = i; rest > 0; rest /= 10)
            digits.push_back(rest % 10);
        out[i] += digits.size() * digits.back();
    }
    long sum = 0;
    for (int i = 0; i < n; i++)
        sum += i * out[i];
    std::printf("%ld %zu\n", sum, digits.size());
}
