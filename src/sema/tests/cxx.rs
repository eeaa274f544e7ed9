//! The C++ that is lowered to C.

use super::*;

#[test]
fn plain_cxx_is_lowered() {
    let cases = [
        ("", "std::sqrt(x);", "sqrtf(x);"),
        ("", "sqrt(x);", "sqrt(((double)x));"),
        ("#include <math.h>", "sqrt(x);", "sqrtf(x);"),
        ("using namespace std;", "abs(x) + sqrt(n);", "(((double)fabsf(x)) + sqrt(((double)n)));"),
        ("", "std::max(n, 2);", "((n < 2) ? 2 : n);"),
        ("", "n < 1 || n > (2);", "((n < 1) || (n > 2));"),
        ("", "sizeof('a') + sizeof(n < 1);", "(1ul + 1ul);"),
        ("", "static_cast<int>(x) + (double(n));", "(((double)((int)x)) + ((double)n));"),
        (
            "",
            "int **p = new int *[n];",
            "int * * p = ((int * *)__omp2gpu_new((((unsigned long)n) * 8ul)));",
        ),
        ("int *p;", "delete[] p;", "__omp2gpu_delete(((void *)p));"),
        ("", "std::cout << n << std::endl;", "__omp2gpu_print(\"\", n);"),
        ("struct s { bool b; };", "s v{true}; v.b;", "v.b;"),
        ("const int k = 2;", "double a[k * 2]; sizeof a;", "32ul;"),
        ("", "int m(3), &r = m; r++;", "((*r)++);"),
        (
            "extern \"C\" { void g(int &, const double &); }",
            "g(n, 1);",
            "g((&n), (&((double){ ((double)1) })));",
        ),
        (
            "",
            "for (auto i = 0u; i < 1; ++i) ;",
            "{ unsigned int i = ((unsigned int)0ul); for (; (i < ((unsigned int)1)); (++i)) ; }",
        ),
    ];
    for (before, code, expected) in cases {
        let source = format!("#include <cmath>\n{before}\nvoid f(float x, int n) {{ {code} }}");
        assert_eq!(last_statement("a.cpp", &source), expected);
    }
}

#[test]
fn other_cxx_is_opaque() {
    let cases = [
        ("int g(int); int g(double);", "g(n);"),
        ("int g(long) {} int g(long long) {}", "g(n);"),
        ("int g(int); template <class T> T g(T) {}", "g(x);"),
        ("namespace a { int g(float); } using namespace a; int g(int);", "g(x);"),
        ("int g(int, int = 2);", "g(n);"),
        ("struct s { int get() { return 1; } };", "s v; v.get();"),
        ("struct s { int v; }; s operator+(s, s);", "s a; a + a;"),
        ("", "std::vector<std::vector<double>> v(n); v[0][0] = x;"),
        ("int a[2];", "for (int &v : a) v = n;"),
        ("", "auto g = [&](int i) { return i + n; };"),
        ("", "try { n++; } catch (...) { n--; }"),
        ("", "(n ? n : n) = 1;"),
        ("double *p;", "std::unique_ptr<double[]> p(new double[n]); p[0] = 1;"),
        ("int y;", "decltype(x) y; y++;"),
        ("typedef int T;", "using T = float; T y; y++;"),
    ];
    for (before, code) in cases {
        let source = format!("{before}\nvoid f(float x, int n) {{ {code} }}");
        assert_eq!(last_statement("a.cpp", &source), "opaque", "{code}");
    }
}
