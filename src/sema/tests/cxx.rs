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
fn overloads_are_resolved() {
    let cases = [
        ("int g(int); int g(double);", "g(x);", "g(((double)x));"),
        ("int g(int); template <class T> T g(T) {}", "g(x);", "g(x);"),
        ("namespace a { int g(float); } using namespace a; int g(int);", "g(x);", "a_g(x);"),
        ("namespace a { struct s {}; int g(s, int); } a::s v;", "g(v, n);", "a_g(v, n);"),
        ("int g(int, int = 2);", "g(n);", "g(n, 2);"),
        ("struct s { int get(); };", "s v; v.get();", "s_get((&v));"),
        ("struct s { int v; }; s operator+(s, s);", "s a; a + a;", "operator(a, a);"),
        ("", "std::vector<std::vector<double>> v(n); v[0][1];", "v.data()[0].data()[1];"),
        ("typedef int T;", "using T = float; T y; y + 1;", "(y + ((float)1));"),
        ("constexpr int sq(int v) { return v * v; }", "char a[sq(3)]; sizeof a;", "9ul;"),
    ];
    for (before, code, expected) in cases {
        let source = format!("{before}\nvoid f(float x, int n) {{ {code} }}");
        assert_eq!(last_statement("a.cpp", &source), expected);
    }
}

#[test]
fn what_is_not_certain_is_opaque() {
    let cases = [
        ("int g(long) {} int g(long long) {}", "g(n);"),
        ("int g(double); template <class... T> int g(T...) {}", "g(x);"),
        ("template <class T> T g(T) {} template <> long g<long>(long) {}", "g(1LL);"),
        ("enum e { k }; int g(e); int g(double);", "g(n);"),
        ("struct s { virtual int get(); };", "s v; v.get();"),
        ("struct s { operator int(); };", "s v; v + 1;"),
        ("", "std::vector<bool> v(n); v[0] = x;"),
        ("", "auto g = [n](int i) mutable { return i + n++; };"),
        ("", "try { n++; } catch (...) { n--; }"),
        ("", "(n ? n : n) = 1;"),
        ("int y;", "decltype(x) y; y++;"),
    ];
    for (before, code) in cases {
        let source = format!("{before}\nvoid f(float x, int n) {{ {code} }}");
        assert_eq!(last_statement("a.cpp", &source), "opaque", "{before} {code}");
    }
}
