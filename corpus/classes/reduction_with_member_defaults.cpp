/* With no initializer clause, each thread's copy is cleared and then constructed.
 * expect: device
 */
#include <cstdio>

struct Tally {
  long sum = 0;
  int least = 1 << 30;
  int count;
  Tally &operator+=(const Tally &other) {
    sum += other.sum;
    count += other.count;
    if (other.least < least) least = other.least;
    return *this;
  }
};
#pragma omp declare reduction(+ : Tally : omp_out += omp_in)

int main() {
  Tally all{};
#pragma omp parallel for reduction(+ : all)
  for (int i = 0; i < 4000; i++) all += Tally{i, i + 7, 1};
  std::printf("%ld %d %d\n", all.sum, all.least, all.count);
}
