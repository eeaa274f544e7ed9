//! Makes the input's `target` constructs run in the order in which they are reached.

use crate::back::Purpose;
use crate::back::insert::Inserter;
use crate::ir::{Clause, Construct, FunctionId, LeafKind, Node, Program, Stmt};

const WAIT: &str = "#pragma omp taskwait";

/// A launcher knows nothing of tasks, and the host's calls assume that a loop has ended.
pub fn insert(program: &Program, inserter: &mut Inserter) {
    for (function, stmt, construct) in deferred(program) {
        if construct.other_clause("depend").is_some() {
            inserter.before(stmt, function, WAIT.into(), Purpose::Support);
        }
        inserter.after(stmt, function, WAIT.into(), Purpose::Support);
    }
}

/// The `target` constructs that may wait for a task, or become one.
pub fn deferred(program: &Program) -> Vec<(FunctionId, &Stmt, &Construct)> {
    let is_deferred = |construct: &&Construct| {
        construct.leaf(LeafKind::Target).is_some_and(|leaf| {
            leaf.clauses.iter().any(|clause| matches!(clause, Clause::Nowait))
                || construct.other_clause("depend").is_some()
        })
    };
    let mut found = Vec::new();
    for (id, function) in program.all_functions() {
        let Some(definition) = &function.definition else { continue };
        Node::Stmt(&definition.body).each_stmt(|stmt| {
            found.extend(stmt.as_construct().filter(is_deferred).map(|it| (id, stmt, it)));
        });
    }
    found
}
