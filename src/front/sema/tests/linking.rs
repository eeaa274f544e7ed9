//! Which definition a name means.

use super::*;

/// The file that defines the function which the first call in `caller` reaches.
fn callee_file(files: &[(&str, &str)], caller: &str) -> Option<String> {
    let (program, sources, _) = analysed(files);
    let mut callee = None;
    Node::Stmt(&definition(&program, caller).body).each_expr(|it| callee = callee.or(it.as_call()));
    let unit = program[callee.unwrap().0].definition.as_ref()?.unit;
    Some(sources.file(program[unit].file).path.display().to_string())
}

#[test]
fn a_call_reaches_the_nearest_definition() {
    let (caller, g) = (("a/main.c", "void f(void) { g(); } int main() { f(); }"), "int g() {}");
    let other_main = ("a/other.c", "int g() {} int main() {}");
    assert_eq!(callee_file(&[caller, ("b/g.c", g), ("a/g.c", g)], "f").unwrap(), "a/g.c");
    assert_eq!(callee_file(&[caller, other_main, ("b/g.c", g)], "f").unwrap(), "b/g.c");
    assert_eq!(callee_file(&[caller, ("b/g.c", g), ("c/g.c", g)], "f"), None);
    assert_eq!(callee_file(&[caller, ("a/g.c", "static int g() {}")], "f"), None);
}

#[test]
fn a_definition_replaces_the_systems() {
    let files = [("a.c", "void f(void) { rand(); }"), ("b.c", "int rand(void) { return 4; }")];
    assert_eq!(callee_file(&files, "f").unwrap(), "b.c");
    let (program, ..) = analysed(&[("a.c", "char *malloc(); void f(void) { malloc(1); }")]);
    assert!(program.functions.iter().any(|it| &*it.name == "malloc" && it.is_system));
}

#[test]
fn arguments_take_the_types_of_a_definition_in_another_unit() {
    let files =
        [("a.c", "double g(); void f(void) { g(1.0); }"), ("b.c", "double g(x) float x; {}")];
    let (program, ..) = analysed(&files);
    let StmtKind::Expr(call) = &definition(&program, "f").body.as_list()[0].kind else { panic!() };
    assert_eq!(call.as_call().unwrap().1[0].ty, Type::Float(FloatType::Float));
}

#[test]
fn tentative_definitions_merge_within_an_executable() {
    let count = |files: &[(&str, &str)]| {
        analysed(files).0.vars.iter().filter(|it| &*it.name == "x").count()
    };
    assert_eq!(
        count(&[("a.c", "int x; int main() {}"), ("b.c", "int x = 1;"), ("c.c", "extern int x;")]),
        1
    );
    assert_eq!(count(&[("a.c", "int x; int main() {}"), ("b.c", "double x; int main() {}")]), 2);
}

#[test]
fn an_executable_holds_the_units_that_it_needs() {
    let (program, ..) = analysed(&[
        ("h.c", "int h() {}"),
        ("g.c", "int g() { h(); }"),
        ("a.c", "int main() { g(); }"),
        ("b.c", "int main() { int g = 0; return g; }"),
    ]);
    let units: Vec<_> = program.executables.iter().map(|it| it.units.clone()).collect();
    assert_eq!(units, [[2, 0, 1].map(UnitId).to_vec(), vec![UnitId(3)]]);
}

#[test]
fn a_headers_struct_is_one_record_while_it_means_the_same() {
    let header = ("s.h", "struct s; typedef struct { struct s *p; } t; struct s { REAL x; };");
    let same = |second: &str| {
        let [a, b] = [("double", "a"), (second, "b")]
            .map(|(real, name)| format!("#define REAL {real}\n#include \"s.h\"\nt {name};"));
        let (program, ..) = analysed(&[header, ("a.c", &a), ("b.c", &b)]);
        var(&program, "a").ty == var(&program, "b").ty
    };
    assert!(same("double"));
    assert!(!same("float"));
}
