//! What is not understood stays small and says what it touches; what is malformed is an error.

use itertools::Itertools;

use super::*;
use crate::diagnostic::Severity;
use crate::front::sema::testing::program;
use crate::front::syntax::NESTING_LIMIT;

fn has_error(source: &str) -> bool {
    analysed(&[("a.c", source)]).2.iter().any(|it| it.severity == Severity::Error)
}

#[test]
fn an_opaque_statement_leaves_its_neighbours_typed() {
    let cases = [
        ("__asm__ volatile(\"\" : \"=r\"(a));", "a"),
        ("goto *p;", "p"),
        ("int inner(void) { return a; }", "a inner"),
        ("__int128 z; z += a;", "z"),
        ("typedef int v __attribute__((vector_size(16))); v x; x[a] = 1;", "x"),
        ("absent_t x; x.field = a;", "x"),
        ("ABSENT_SWAP(a, p[b]);", "a p"),
        ("p = (absent_t) &a;", "a"),
        ("FOR_EACH(a) { b++; }", "a b"),
    ];
    for (code, touched) in cases {
        let source =
            format!("#include <absent.h>\nvoid f(int a, int b, int *p) {{ {code} b = 1; }}");
        let (program, _) = program(&source);
        let body = &definition(&program, "f").body;
        let vars = opaque_nodes(body).into_iter().flat_map(|opaque| &opaque.vars);
        assert_eq!(vars.map(|&it| &program[it].name).sorted().dedup().join(" "), touched, "{code}");
        let last = body.as_list().last().unwrap();
        assert!(matches!(last.kind, StmtKind::Expr(_)) && opaque_nodes(last).is_empty(), "{code}");
    }
}

#[test]
fn malformed_c_is_an_error() {
    for body in [
        "{",
        "a = (1;",
        "a = ;",
        "a = 1 a = 2;",
        "int b = 1 2;",
        "if (a) else a++;",
        "for (a) ;",
        "a +;",
    ] {
        assert!(has_error(&format!("void f(int a) {{ {body} }}")), "{body}");
    }
    assert!(has_error("int a = ;"));
    assert!(has_error("struct s { int a int b; };"));
    assert!(has_error("This is not a program."));
    assert!(!has_error("#include <absent.h>\nvoid f(int a) { a = 1 a; }"));
    assert!(!has_error("#include <stdio.h>\nvoid f(int a) { printf(\"%\" ABSENT, a); }"));
}

#[test]
fn deep_nesting_is_refused() {
    let deep = |open: &str, core: &str, close: &str| {
        let depth = 5 * NESTING_LIMIT;
        format!("{}{core}{};", open.repeat(depth), close.repeat(depth))
    };
    let bodies = [
        deep("(", "a", ")"),
        deep("{", "", "}"),
        deep("", "a", "+a"),
        deep("!", "a", ""),
        deep("if (a) ; else ", "", ""),
        deep("a = ", "a", ""),
        format!("int {}", deep("*", "b", "")),
        format!("int b = {}", deep("{", "0", "}")),
    ];
    let check = move || {
        for body in bodies {
            let (program, _) = program(&format!("void f(int a) {{ {body} }}"));
            let refusals = opaque_nodes(&definition(&program, "f").body);
            assert!(refusals.iter().any(|it| it.what.contains("nested")), "{}", &body[..20]);
        }
    };
    std::thread::Builder::new().stack_size(256 << 20).spawn(check).unwrap().join().unwrap();
}

#[test]
fn damaged_programs_never_panic() {
    let source = include_str!("programs/features.c");
    let words = source[source.find("enum").unwrap()..].split(' ').collect_vec();
    for index in (0..words.len()).step_by(5) {
        let mut damaged = words.clone();
        damaged.swap(index, index * 31 % words.len());
        assert_eq!(analysed(&[("a.c", &damaged.join(" "))]).0.units.len(), 1);
    }
}
