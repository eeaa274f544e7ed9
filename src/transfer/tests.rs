//! Each file in `cases/` is a converted program without its launchers. The test takes out what
//! stands between `«` and `»` and the lines that start with `+`, and expects to get them back.
//! Every loop under `#pragma omp parallel for` or `#pragma omp for` without a `schedule` launches.

use std::path::Path;

use super::{Launch, plan};
use crate::analysis::facts::Facts;
use crate::analysis::pointers::ObjectSet;
use crate::emit::{self, insert::Inserter};
use crate::sema::ir::*;
use crate::sema::testing;

#[test]
fn inserts_the_marked_text() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/transfer/cases");
    let mut failures = String::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let marked = std::fs::read_to_string(&path).unwrap();
        let lines = marked.split_inclusive('\n');
        let kept: String = lines.clone().filter(|line| !line.starts_with('+')).collect();
        let original: String = kept.split(['«', '»']).step_by(2).collect();
        let expected: String = lines.map(|line| line.strip_prefix('+').unwrap_or(line)).collect();
        let (expected, actual) = (expected.replace(['«', '»'], ""), convert(&original));
        let diff = similar::TextDiff::from_lines(&expected, &actual);
        failures += &diff.unified_diff().header(&path.display().to_string(), "actual").to_string();
    }
    assert!(failures.is_empty(), "{failures}");
}

fn convert(text: &str) -> String {
    let (program, sources) = testing::program(text);
    let facts = Facts::new(&program);
    let mut launches = Vec::new();
    for (id, function) in program.all_functions() {
        let Some(definition) = &function.definition else { continue };
        Node::Stmt(&definition.body).each_stmt(|stmt| launches.extend(launch(&facts, id, stmt)));
    }
    let plan = plan(&facts, &sources, &launches, &|_| true);
    let mut inserter = Inserter::new(&program, &sources);
    emit::host::insert(&plan, &program, &mut inserter);
    String::from_utf8(emit::apply(text.as_bytes(), &inserter.finish())).unwrap()
}

fn launch(facts: &Facts, function: FunctionId, stmt: &Stmt) -> Option<Launch> {
    let StmtKind::Omp(construct) = &stmt.kind else { return None };
    let stays = construct.clauses().any(|clause| matches!(clause, Clause::Schedule { .. }));
    let (mut reads, mut writes) = (ObjectSet::default(), ObjectSet::default());
    let objects = |place: &Expr| match place.kind {
        ExprKind::Var(_) => ObjectSet::default(),
        _ => facts.pointers.objects_of(place),
    };
    Node::Stmt(stmt).each_expr(|expr| {
        reads.extend(&objects(expr));
        writes.extend(&expr.written_place().map(objects).unwrap_or_default());
    });
    let launch = Launch { stmt: stmt.id, function, reads, writes, peeks: ObjectSet::default() };
    (construct.has(LeafKind::For) && !stays).then_some(launch)
}
