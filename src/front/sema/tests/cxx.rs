//! The C++ that is lowered to C.

use super::*;

fn lowered(before: &str, code: &str) -> String {
    let (program, ..) =
        analysed(&[("a.cpp", &format!("{before}\nvoid f(float x, int n) {{ {code} }}"))]);
    let last = definition(&program, "f").body.as_list().last().unwrap();
    printer::Printer { program: &program }.stmt(last).unwrap_or_else(|| "opaque".to_owned())
}

#[test]
fn the_language_is_lowered() {
    let cases = [
        ("", "static_cast<int>(x) + (double(n));", "(((double)((int)x)) + ((double)n));"),
        ("int *p;", "delete[] p;", "__omp2gpu_delete(((void *)p));"),
        ("", "int m(3), &r = m; r++;", "((*r)++);"),
        ("", "(n ? n : n) = 1;", "((*(n ? (&n) : (&n))) = 1);"),
        ("int g(int); int g(double);", "g(x);", "g(((double)x));"),
        ("namespace a { struct s {}; int g(s, int); } a::s v;", "g(v, n);", "a_g(v, n);"),
        ("int g(int, int = 2);", "g(n);", "g(n, 2);"),
        ("struct s { operator int(); };", "s v; v + 1;", "(s_operator((&v)) + 1);"),
        ("struct s { virtual int get(); };", "s *v; v->get();", "s_get_virtual(v);"),
        ("struct s { virtual int get(); };", "s v; v.get();", "s_get((&v));"),
        (
            "constexpr int sq(int v) { return v * v; }",
            "char a[sq(3)]; sizeof a;",
            "((unsigned long)9ul);",
        ),
    ];
    for (before, code, expected) in cases {
        assert_eq!(lowered(before, code), expected);
    }
}

#[test]
fn the_library_is_lowered() {
    let cases = [
        (
            "#include <cmath>",
            "std::sqrt(x) + sqrt(x);",
            "(((double)sqrtf(x)) + sqrt(((double)x)));",
        ),
        (
            "#include <vector>\nstd::vector<std::vector<int>> v;",
            "v[0][n];",
            "v.data()[0].data()[n];",
        ),
    ];
    for (before, code, expected) in cases {
        assert_eq!(lowered(before, code), expected);
    }
}

#[test]
fn what_stays_hidden_is_opaque() {
    let cases = [
        ("struct s { int m; } v; int s::*p;", "v.*p;"),
        ("struct s { unsigned m : 2; } v;", "v.m;"),
        ("struct b { int m; }; struct s : virtual b {} v;", "v.m;"),
    ];
    for (before, code) in cases {
        assert_eq!(lowered(before, code), "opaque", "{before} {code}");
    }
}
