/* Instances that differ in a number, a sign, a class or a lambda each launch their own kernel, and
 * the host code that they share finds current data in all of them.
 * launches: 12
 */
#include <cstdio>
#include <vector>

struct Twice { double operator()(double x) const { return 2 * x; } };
struct Square { double operator()(double x) const { return x * x / 50; } };

template <class T> struct Limits { static T cap() { return 40; } };
template <> struct Limits<float> { static float cap() { return 7.5f; } };
template <class T> struct Weight { static int of() { return 1; } };
template <class T> struct Weight<T *> { static int of() { return 3; } };

template <class F> void apply(std::vector<double> &v, F f)
{
#pragma omp parallel for
    for (size_t i = 0; i < v.size(); i++)
        v[i] = f(v[i]);
}

template <int Shift> void shift(std::vector<double> &v)
{
#pragma omp parallel for
    for (int i = 0; i < (int)v.size(); i++)
        v[i] += Shift * (i % 3) + Weight<int>::of() - Weight<int *>::of();
}

template <class T> double lower(int n)
{
    std::vector<T> v(n);
    T table[2000];
    for (int i = 0; i < 2000; i++)
        table[i] = i % 90;
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        T less = table[i % 2000] - 30;
        v[i] = less > Limits<T>::cap() ? Limits<T>::cap() : less / 4;
    }
    v[5] += 2;
    double sum = v[77];
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < n; i++)
        sum += v[i];
    return sum;
}

int main()
{
    std::vector<double> v(5000);
    for (size_t i = 0; i < v.size(); i++)
        v[i] = i % 37;
    double offset = 1.5, scale = 0.25;
    apply(v, Twice());
    apply(v, Square());
    apply(v, [=](double x) { return x + offset; });
    apply(v, [&](double x) { return x * scale - offset; });
    shift<2>(v);
    shift<-5>(v);
    double sum = 0;
    for (size_t i = 0; i < v.size(); i++)
        sum += v[i] * (i % 11);
    std::printf("%.12e\n", sum);
    std::printf("%.1f %.1f %.2f\n", lower<int>(3000), lower<unsigned>(3000), lower<float>(3000));
    return 0;
}
