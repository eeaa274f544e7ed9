//! Leaves out an `ordered` clause that has no `ordered` block, and so orders nothing.

use super::callees::any_reached;
use super::{Context, Pass, Rewritten, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::liveness::Liveness;
use crate::ir::*;

pub const WITHOUT_BLOCK: Pass = Pass { name: "idle ordered clause", run };

fn run(cx: &Context, form: &Form) -> Rewritten {
    let is_block = |node: Node| matches!(node, Node::Stmt(it) if it.as_construct().is_some_and(|it| it.has(LeafKind::Ordered)));
    require(cx.site.clauses().any(|it| matches!(it, Clause::Ordered)), "it has no such clause")?;
    require(!any_reached(cx.program, Node::Stmt(&form.code), &is_block), "it has such a block")?;
    // With a number, the clause makes the counters of inner loops private.
    let inner = super::shape::body_at(&form.code, 1).and_then(|it| Canonical::of(it.unwrapped()));
    let body = super::callees::body_of(cx.program, cx.site.function);
    let is_kept = |it: Canonical| Liveness::of(it.var).is_live_after(cx.site.stmt, body);
    require(!inner.is_some_and(is_kept), "an inner counter is used after the loop")?;
    Ok(form.clone())
}
