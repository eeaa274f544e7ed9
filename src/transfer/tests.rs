//! Each file in `cases/` is a converted program without its launchers. The test takes out what
//! stands between `«` and `»` and the lines that start with `+`, and expects to get them back.
//! Every loop under `#pragma omp parallel for` or `#pragma omp for` without a `schedule` launches.

use std::path::Path;

use super::{Launch, plan};
use crate::analysis::facts::Facts;
use crate::analysis::pointers::ObjectSet;
use crate::back::{self, insert::Inserter};
use crate::front::sema::testing;
use crate::ir::*;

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
    let plan = plan(&facts, &sources, &launches(&facts), &|_| true);
    let mut inserter = Inserter::new(&program, &sources);
    back::host::insert(&plan, &program, &mut inserter);
    String::from_utf8(back::apply(text.as_bytes(), &inserter.finish())).unwrap()
}

fn launches(facts: &Facts) -> Vec<Launch> {
    let mut launches = Vec::new();
    for (id, function) in facts.program.all_functions() {
        let Some(definition) = &function.definition else { continue };
        Node::Stmt(&definition.body).each_stmt(|stmt| launches.extend(launch(facts, id, stmt)));
    }
    launches
}

fn launch(facts: &Facts, function: FunctionId, stmt: &Stmt) -> Option<Launch> {
    let StmtKind::Omp(construct) = &stmt.kind else { return None };
    let stays = construct.clauses().any(|clause| matches!(clause, Clause::Schedule { .. }));
    let (mut reads, mut writes) = (ObjectSet::default(), ObjectSet::default());
    let objects = |place: &Expr| {
        let is_variable = matches!(place.kind, ExprKind::Var(_));
        if is_variable { ObjectSet::default() } else { facts.pointers.objects_of(place) }
    };
    Node::Stmt(stmt).each_expr(|expr| {
        reads.extend(&objects(expr));
        writes.extend(&expr.written_place().map(objects).unwrap_or_default());
    });
    let launch = Launch {
        stmt: stmt.id,
        call: None,
        function,
        reads,
        writes,
        hoisted_loads: ObjectSet::default(),
    };
    (construct.has(LeafKind::For) && !stays).then_some(launch)
}

#[test]
fn gives_up_a_launch_while_a_broadcast_is_pending() {
    let orders = [
        ("post(u); await(); step(u);", 0),
        ("post(u); step(u); await();", 1),
        ("turn(u); step(u);", 1),
        ("post(u); MPI_Wait(&others[0], 0); step(u); post(u); await();", 1),
        ("MPI_Ibcast(u, 1, 0, 0, 0, &others[0]); MPI_Wait(&others[1], 0); step(u);", 1),
        ("MPI_Ibcast(u, 1, 0, 0, 0, &others[0]); MPI_Waitall(2, others, 0); step(u);", 0),
    ];
    for (order, expected) in orders {
        let (program, sources) = testing::program(&format!(
            "#include <mpi.h>
            static MPI_Request request, others[2];
            static void post(double *u) {{ MPI_Ibcast(u, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD, &request); }}
            static void await(void) {{ MPI_Wait(&request, MPI_STATUS_IGNORE); }}
            static void turn(double *u) {{ await(); post(u); }}
            static void step(double *u) {{
            #pragma omp parallel for
                for (int i = 1; i < 9; i++) u[i]++;
            }}
            int main(void) {{ double u[9]; for (;;) {{ {order} }} }}"
        ));
        let facts = Facts::new(&program);
        let given_up = plan(&facts, &sources, &launches(&facts), &|_| true).given_up;
        assert_eq!(given_up.len(), expected, "{order}");
    }
}
