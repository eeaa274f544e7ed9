/* Appends, ordered blocks and stream output follow the kernel on the host, in the order of the iterations.
 * expect: device
 * launches: 3
 */
#include <algorithm>
#include <cstdio>
#include <iomanip>
#include <iostream>
#include <vector>

static int steps(long n)
{
    int count = 0;
    for (; n > 1; count++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    return count;
}

int main()
{
    std::vector<int> slow, lengths(900);
    int list[900], count = 0, record = 0;
#pragma omp parallel for
    for (int n = 1; n < 900; n++) {
        lengths[n] = steps(n);
        if (lengths[n] > 110) {
#pragma omp critical
            slow.push_back(n);
        }
    }
#pragma omp parallel
    {
#pragma omp for ordered schedule(dynamic)
        for (int n = 1; n < 900; n++) {
            int length = steps(7L * n);
            char kind = 'a' + n % 26;
#pragma omp ordered
            if (length > record) {
                record = length;
                std::cout << kind << std::setw(5) << n << ' ' << lengths[n] << ' ' << length / 3.0 << std::endl;
            }
        }
#pragma omp master
        std::printf("record %d\n", record);
    }
#pragma omp parallel for
    for (int n = 1; n < 900; n++) {
        lengths[n] += n;
        if (lengths[n] % 9 == 0) {
#pragma omp critical
            {
                list[count] = lengths[n];
                count++;
            }
        }
    }
    std::sort(slow.begin(), slow.end());
    std::sort(list, list + count);
    std::printf("%zu %d %d %d\n", slow.size(), slow[slow.size() / 2], count, list[count / 2]);
}
