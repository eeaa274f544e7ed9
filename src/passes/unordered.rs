//! Leaves out an `ordered` clause that orders nothing: it has no `ordered` block, or its blocks only
//! add to a reduction, whose order is open anyway.

use super::callees::any_reached;
use super::{Context, Pass, Rewritten, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::only_reads;
use crate::analysis::idioms::Update;
use crate::analysis::liveness::Liveness;
use crate::analysis::partials::are_alike;
use crate::ir::*;

pub const WITHOUT_BLOCK: Pass = Pass { name: "idle ordered clause", run };

fn run(cx: &Context, form: &Form) -> Rewritten {
    let is_block = |node: Node| matches!(node, Node::Stmt(it) if it.as_construct().is_some_and(|it| it.has(LeafKind::Ordered)));
    require(cx.site.clauses().any(|it| matches!(it, Clause::Ordered)), "it has no such clause")?;
    let mut form = form.clone();
    form.code.edit_stmts(|stmt| {
        let block = stmt.as_construct().filter(|_| is_block(Node::Stmt(stmt)));
        if let Some(body) = block.and_then(|it| it.body.as_ref()).filter(|it| only_reduces(cx, it))
        {
            stmt.kind = StmtKind::Block(vec![body.clone()]);
        }
    });
    require(!any_reached(cx.program, Node::Stmt(&form.code), &is_block), "it has such a block")?;
    // With a number, the clause makes the counters of inner loops private.
    let inner = super::shape::body_at(&form.code, 1).and_then(|it| Canonical::of(it.unwrapped()));
    let body = super::callees::body_of(cx.program, cx.site.function);
    let is_kept = |it: Canonical| Liveness::of(it.var).is_live_after(cx.site.stmt, body);
    require(!inner.is_some_and(is_kept), "an inner counter is used after the loop")?;
    Ok(form)
}

fn only_reduces(cx: &Context, block: &Stmt) -> bool {
    block.as_list().iter().all(|stmt| {
        Update::of_stmt(cx.program, stmt).is_some_and(|update| {
            let listed = update.target.as_var().and_then(|var| cx.site.reduction_of(var));
            listed.zip(update.reduction()).is_some_and(|(listed, own)| are_alike(listed, &own))
                && update.operand.is_none_or(|it| only_reads(cx.program, it))
        })
    })
}
