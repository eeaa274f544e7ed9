//! What the typed program records beyond its behaviour.

use super::*;
use crate::front::sema::testing::program;
use crate::ir::MacroState;

fn named_constants(source: &str) -> Vec<String> {
    let (program, _) = program(source);
    let mut names = Vec::new();
    Node::Stmt(&definition(&program, "f").body).each_expr(|expr| {
        if let ExprKind::Named(constant, _) = expr.kind {
            names.push(program[constant].name.to_string());
        }
    });
    names
}

#[test]
fn a_macro_stays_named_only_as_one_expression() {
    assert_eq!(named_constants("#define N 10+2\nint f(void) { return N; }"), ["N"]);
    assert_eq!(named_constants("#define N 10+2\nint f(void) { return 2*N; }"), [""; 0]);
    assert_eq!(
        named_constants("#define N 4\n#define M (N*2)\nint f(void) { return 2*M; }"),
        ["M", "N"]
    );
    assert_eq!(named_constants("enum { A, B }; int f(void) { return B; }"), ["B"]);
}

#[test]
fn a_tunable_macro_whose_value_is_used_is_guarded() {
    let cases = [
        ("double a[N]; int f(void) { return N + sizeof a; }", false),
        ("enum { E = N }; double a[E];", false),
        ("int a[N] = {0}, b[2][N] = {0};", false),
        ("struct s { double a[N]; };", true),
        ("enum { E = N }; struct s { int b : E; };", true),
        ("int a[] = {[N] = 1};", true),
        ("int a[2][N] = {1, 2, 3, 4, 5};", true),
        ("int a[N]; struct s { char c[sizeof a]; };", true),
        ("int f(void) { enum { E = N }; return E; }", true),
    ];
    for (code, is_guarded) in cases {
        let (program, _) = program(&format!("#ifndef N\n#define N 4\n#endif\n{code}"));
        let mut assumptions = program.units[0].closing_assumptions.iter();
        let found =
            assumptions.any(|it| &*it.name == "N" && matches!(it.state, MacroState::Evaluates(_)));
        assert_eq!(found, is_guarded, "{code}");
    }
}

#[test]
fn extents_say_where_text_can_be_inserted() {
    let source = "#define TWO(x) x++; x--\nvoid f(int a) { TWO(a); if (a) a = (1); }";
    let (program, sources) = program(source);
    let stmts = definition(&program, "f").body.as_list().iter().map(|stmt| stmt.extent);
    let found: Vec<_> = stmts.map(|it| (sources.text(it.span), it.opens, it.closes)).collect();
    let expected =
        [("TWO(a)", true, false), ("TWO(a);", false, true), ("if (a) a = (1);", true, true)];
    assert_eq!(found, expected.map(|(text, opens, closes)| (text.to_owned(), opens, closes)));
}

#[test]
fn a_parameter_keeps_its_inner_lengths() {
    let (program, _) = program("void f(int n, double a[n][n + 1]) {}");
    let Definition { params, body, .. } = definition(&program, "f");
    let StmtKind::Decl(lengths) = &body.as_list()[0].kind else { panic!("{body:?}") };
    assert_eq!(lengths.len(), 1);
    assert_eq!(program[lengths[0].var].hidden, Some(Hidden::Length { of: params[1], depth: 1 }));
}

#[test]
fn qualifiers_belong_to_the_object() {
    let (program, _) = program("const int *a; int *const b = 0; const int c[2]; volatile int *d;");
    let flags =
        ["a", "b", "c", "d"].map(|it| var(&program, it)).map(|it| (it.is_const, it.is_volatile));
    assert_eq!(flags, [(false, false), (true, false), (true, false), (false, true)]);
}

#[test]
fn math_calls_take_the_right_form() {
    let call = |header, call| {
        last_statement("a.c", &format!("#include <{header}>\nvoid f(float x) {{ {call}; }}"))
    };
    assert_eq!(call("math.h", "sqrt(x)"), "sqrt(((double)x));");
    assert_eq!(call("math.h", "isnan(x)"), "isnan(x);");
    assert_eq!(call("tgmath.h", "sqrt(x)"), "sqrtf(x);");
    assert_eq!(call("tgmath.h", "pow(x, 2)"), "pow(((double)x), ((double)2));");
}

#[test]
fn variadic_functions_and_mpi_are_typed() {
    let (program, _) = program(
        "#include <stdarg.h>\n#include <mpi.h>\n\
         double f(int n, ...) { va_list l; va_start(l, n); double x = va_arg(l, double); va_end(l);\n\
         MPI_Bcast(&x, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD); return x; }",
    );
    assert!(opaque_nodes(&definition(&program, "f").body).is_empty());
}
