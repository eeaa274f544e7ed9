//! How pragmas attach, and what their clauses resolve to.

use super::*;
use crate::front::sema::testing::program;

fn constructs(program: &Program) -> Vec<(&Stmt, &Construct)> {
    let mut found = Vec::new();
    Node::Stmt(&definition(program, "f").body).each_stmt(|stmt| {
        if let StmtKind::Omp(construct) = &stmt.kind {
            found.push((stmt, &**construct));
        }
    });
    found
}

#[test]
fn pragmas_attach_by_position() {
    let (program, sources) = program(
        "void f(int n) {\n#pragma scop\n#pragma omp parallel\n#pragma omp for\nfor (;;) n++;\n\
         if (n)\n#pragma omp2gpu skip\n#pragma omp single\nn--;\n#pragma omp barrier\n}",
    );
    let found = constructs(&program).into_iter();
    let found: Vec<_> = found.map(|(stmt, it)| (sources.text(stmt.span()), it.skipped)).collect();
    let expected = [
        ("#pragma omp parallel\n#pragma omp for\nfor (;;) n++;", false),
        ("#pragma omp for\nfor (;;) n++;", false),
        ("#pragma omp2gpu skip\n#pragma omp single\nn--;", true),
        ("#pragma omp barrier", false),
    ];
    assert_eq!(found, expected.map(|(text, skipped)| (text.to_owned(), skipped)));
}

#[test]
fn a_declared_reduction_is_chosen_by_type() {
    let (program, _) = program(
        "typedef struct { int v; } t; int counter;\n#pragma omp threadprivate(counter)\n\
         #pragma omp declare reduction(+ : t : omp_out.v += omp_in.v) initializer(omp_priv = {1})\n\
         void f(t a, double *b, int n) {\n#pragma omp for reduction(+ : a, b[:n])\nfor (;;); }",
    );
    assert!(var(&program, "counter").is_thread_local);
    let clauses: Vec<_> = constructs(&program)[0].1.clauses().collect();
    let [
        Clause::Reduction { op: ReductionOp::Declared(declared), .. },
        Clause::Reduction { op: ReductionOp::Add, items, .. },
    ] = clauses[..]
    else {
        panic!("{clauses:#?}")
    };
    assert!(matches!(declared.initializer, Initializer::Value(Init::List(_))));
    assert!(items[0].sections[0].length.is_some());
}

#[test]
fn an_extent_annotation_encloses_its_statement() {
    let (program, _) = program(
        "void f(double *p, int n) {\n#pragma omp2gpu extent(p[0:n])\n#pragma omp for\nfor (;;); }",
    );
    let first = &definition(&program, "f").body.as_list()[0];
    assert!(
        matches!(&first.kind, StmtKind::Extents(items, body) if items.len() == 1 && matches!(body.kind, StmtKind::Omp(_)))
    );
}

#[test]
fn a_faulty_directive_keeps_its_place() {
    for (pragma, code) in [
        ("for private(absent)", "OG154"),
        ("for reduction(absent : n)", "OG154"),
        ("for collapse(n)", "OG154"),
    ] {
        let (program, _) =
            program(&format!("void f(int n) {{\n#pragma omp {pragma}\nfor (;;); }}"));
        let construct = constructs(&program)[0].1;
        assert_eq!(construct.problem.as_ref().unwrap().code.id, code, "{pragma}");
        assert!(construct.body.is_some());
    }
    let (program, _) = program("void f(void) {\n#pragma omp parallel\n}");
    assert_eq!(constructs(&program)[0].1.problem.as_ref().unwrap().code.id, "OG153");
}

#[test]
fn a_directive_in_unread_code_is_reported() {
    let source = "void g(int n) { while (int k = n) {\n#pragma omp for\nfor (;;); } }";
    let (program, ..) = analysed(&[("a.cpp", source)]);
    assert_eq!(program.units[0].unread_loops.len(), 1);
}

#[test]
fn a_loop_in_a_template_without_instances_is_only_noted() {
    let source = "template <class T> void g(T n) {\n#pragma omp for\nfor (;;); }";
    let (program, _, diagnostics) = analysed(&[("a.cpp", source)]);
    assert_eq!((program.units[0].unread_loops.len(), diagnostics[0].code.id), (0, "OG157"));
}
