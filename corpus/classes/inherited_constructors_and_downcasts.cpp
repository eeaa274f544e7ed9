/* Inherited constructors read device data on the host, and a base that is not the first finds its object.
 * expect: device
 * launches: 3
 */
#include <cstdio>
#include <optional>
#include <vector>

struct Sample {
  double value;
  explicit Sample(const double &from) : value(from) {}
};
struct Named : Sample {
  using Sample::Sample;
};

struct Header {
  double pad = -1;
};
template <class Derived> struct Scaled {
  double shift = 2;
  double at(int i) const { return static_cast<const Derived *>(this)->gain * i + shift; }
};
struct Ramp : Header, Scaled<Ramp> {
  double gain = 3;
};

int main() {
  const int n = 4000;
  std::vector<double> v(n);
  Ramp ramp;
#pragma omp parallel for
  for (int i = 0; i < n; i++) v[i] = ramp.at(i);
  std::optional<double> first(v[3]);
#pragma omp parallel for
  for (int i = 0; i < n; i++) v[i] += 1;
  std::optional<double> second;
  second = v[4];
#pragma omp parallel for
  for (int i = 0; i < n; i++) v[i] += 1;
  Named third(v[5]);
  std::printf("%g %g %g\n", *first, *second, third.value);
}
