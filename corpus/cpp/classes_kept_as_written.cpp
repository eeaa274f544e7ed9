/* CUDA keeps these classes, templates and loops as they are written, but for the last loop, whose
 * macro the kernels' file lacks.
 * expect: device
 * launches: 4
 */
#include <cstdio>
#include <cmath>
#include <algorithm>
#include <iostream>
#include <vector>
#define STEPS 8
#define TWICE(x) ((x) + (x))
typedef double Real;
namespace num {
// A complex number.
template <class T> class Cx {
    T re, im;
public:
    Cx() = default;
    Cx(T r, T i = 0) : re{r}, im{i} {}
    T norm() const;
    Cx operator*(const Cx &o) const { return Cx(re * o.re - im * o.im, re * o.im + im * o.re); }
    friend Cx operator+(const Cx &a, const Cx &b) { return Cx(a.re + b.re, a.im + b.im); }
    friend std::ostream &operator<<(std::ostream &s, const Cx &c) { return s << c.re; }
    void print() const { std::printf("%f\n", re); }
};
template <class T> T Cx<T>::norm() const { return re * re + im * im; }
}
using namespace num;
/* Keeps v within bounds. */
template <typename T> static inline T clampv(T v, T lo, T hi) { return std::max(lo, std::min(v, hi)); }
static Real smooth(Real x) { const Real t = clampv(x, 0.0, 1.0); return t * t * (3 - 2 * t) + std::sin(x); }
struct P { float m = 2; float w[3]; float &operator[](int k) { return w[k]; } };
int main(int argc, char **) {
    int n = 300 * argc; size_t m = 1000;
    double *img = new double[n * n], total = 0;
    Cx<double> *z = new Cx<double>[m]; std::vector<P> p(m);
#pragma omp parallel for reduction(+:total)
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            Cx<double> c(2.0 * x / n - 1.5, 2.0 * y / n - 1), w(0.0);
            int k = 0; // steps so far
            while (k < STEPS && w.norm() < 4) { w = w * w + c; k++; }
            img[y * n + x] = smooth(k / 8.0);
            total += img[y * n + x];
        }
#pragma omp parallel for
    for (size_t i = 0; i < m; i++) z[i] = Cx<double>(i, 1) * Cx<double>(0.5, 2);
#pragma omp parallel for
    for (size_t i = 0; i < p.size(); i++) { P q; for (int k = 0; k < 3; k++) q[k] = q.m * k + i; p[i] = q; }
#pragma omp parallel for
    for (size_t i = 0; i < m; i++) z[i] = TWICE(z[i]);
    std::printf("%.6f %f %f\n", total, z[77].norm(), p[5][2]);
}
