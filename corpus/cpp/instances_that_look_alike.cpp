/* Instances that omp2gpu can hardly tell apart, or does not see at all, give the right results.
 * expect: either
 */
#include <complex>
#include <cstdio>
#include <string>
#include <vector>

namespace warm { struct Rule { static int step() { return 3; } }; }
namespace cold { struct Rule { static int step() { return -4; } }; }
enum class Side { Left, Right };

template <class T> int tag() { return 1; }
template <> int tag<long long>() { return 2; }
template <> int tag<signed char>() { return 5; }

template <class R> void by_rule(int *v, int n)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        v[i] += R::step() * i;
}

template <class T> void by_tag(int *v, int n)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        v[i] = v[i] % 1000 * tag<T>() + 1;
}

template <Side side> void by_side(int *v, int n)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        v[i] += side == Side::Left ? 10 : 700;
}

template <class T> void doubled(std::vector<T> &v)
{
#pragma omp parallel for
    for (int i = 0; i < (int)v.size(); i++)
        v[i] = v[i] + v[i];
}

template <class T> void tripled(T *v, int n)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        v[i] *= 3;
}

struct Base { virtual ~Base() {} virtual void go(short *, int) = 0; };
struct Hidden : Base { void go(short *v, int n) override { tripled(v, n); } };

int main()
{
    std::vector<int> v(1000, 1);
    by_rule<warm::Rule>(v.data(), 1000);
    by_rule<cold::Rule>(v.data(), 900);
    by_tag<long>(v.data(), 1000);
    by_tag<long long>(v.data(), 800);
    by_tag<char>(v.data(), 700);
    by_tag<signed char>(v.data(), 600);
    by_side<Side::Left>(v.data(), 500);
    by_side<Side::Right>(v.data(), 400);
    std::vector<std::string> words(50, "ab");
    std::vector<std::complex<double>> z(50, std::complex<double>(1, 2));
    doubled(v);
    doubled(words);
    doubled(z);
    std::vector<short> small(100, 7);
    std::vector<double> real(100, 0.5);
    tripled(v.data(), 300);
    tripled(real.data(), 100);
    Hidden().go(small.data(), 100);
    long sum = 0;
    for (int i = 0; i < 1000; i++)
        sum += (long)v[i] * (i % 7 + 1);
    std::printf("%ld %s %.1f %d %.1f\n", sum, words[9].c_str(), z[9].imag(), small[99], real[99]);
    return 0;
}
