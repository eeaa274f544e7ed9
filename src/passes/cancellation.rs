//! Leaves out `cancel` and `cancellation point`. They do nothing unless `OMP_CANCELLATION` is set, and
//! the launcher then leaves the loop to the CPU.

use super::{Context, Pass, Rewritten};
use crate::analysis::effects::only_reads;
use crate::ir::*;

pub const DISABLED: Pass = Pass { name: "cancellation", run };

fn run(cx: &Context, form: &Form) -> Rewritten {
    let is_idle = |construct: &Construct| {
        (construct.has(LeafKind::Cancel) || construct.has(LeafKind::CancellationPoint))
            && construct.problem.is_none()
            && construct.clauses().flat_map(Clause::exprs).all(|it| only_reads(cx.program, it))
    };
    let cancels =
        |node: Node| matches!(node, Node::Stmt(it) if it.as_construct().is_some_and(is_idle));
    cx.rewrite_reached(form, &cancels, &mut |_, code| {
        code.edit_stmts(|stmt| {
            if cancels(Node::Stmt(stmt)) {
                stmt.kind = StmtKind::Empty;
            }
        });
        Ok(())
    })
}
