//! Scalar replacement: keeps in a register an element that a loop updates again and again.

use super::{Builtin, Kernel};
use crate::analysis::canonical::Canonical;
use crate::ir::*;

/// An element, and the expressions that name it.
#[derive(Clone, Debug)]
pub struct Place<'p> {
    pub expr: &'p Expr,
    pub nodes: Vec<NodeId>,
    /// Every iteration updates it.
    pub is_sure: bool,
}

/// Loads it before the statement `from`, and stores it after `to`.
pub fn promote(kernel: &mut Kernel, place: &Place, [from, to]: [NodeId; 2]) -> VarId {
    let (build, sum) = (kernel.build, redirect(kernel, place));
    let [load, store] = [
        build.declare(sum, Some(place.expr.clone())),
        kernel.term(place.expr).set(kernel.var(sum)),
    ];
    insert(kernel, from, &load, 0);
    insert(kernel, to, &store, 1);
    kernel.record("promote");
    sum
}

/// Sums in a register that starts from nothing, and adds that to the element after the loop. Returns
/// the register and that last statement, which leaves the element alone if the loop has not updated it.
pub fn promote_sum(
    kernel: &mut Kernel,
    place: &Place,
    op: &ReductionOp,
    id: NodeId,
) -> (VarId, NodeId) {
    let (build, sum) = (kernel.build, redirect(kernel, place));
    let stmt = kernel.find(id);
    let form = Canonical::of(&stmt).expect("only loops that count have sums");
    let start = super::rfactor::identity(kernel, op, &place.expr.ty);
    let mut before = vec![build.declare(sum, Some(start.expr))];
    let has_run = if place.is_sure {
        // The loop may change what its start reads.
        let first = kernel.term(&build.convert(form.first.clone(), &form.bound.ty));
        let (runs, test) =
            kernel.define("loop_runs", first.op(form.relation, kernel.term(form.bound)));
        before.push(test);
        runs
    } else if matches!(place.expr.ty, Type::Float(_)) {
        // It is anything but -0.0.
        let is_positive = (kernel.int(1) / kernel.var(sum)).op(BinaryOp::Gt, 0);
        kernel.var(sum).op(BinaryOp::Ne, 0).op(BinaryOp::Or, is_positive)
    } else {
        kernel.var(sum).op(BinaryOp::Ne, 0)
    };
    let operands = vec![kernel.term(place.expr), kernel.var(sum)];
    let store =
        has_run.guard(vec![kernel.call(Builtin::Combine(op.clone()), operands, Type::Void).stmt()]);
    kernel.replace(id, |it| build.block([&before[..], &[it, store.clone()]].concat()));
    kernel.record("promote");
    (sum, store.id)
}

fn redirect(kernel: &mut Kernel, place: &Place) -> VarId {
    let sum = kernel.temporary("sum", place.expr.ty.clone());
    kernel.code.edit_exprs(|expr| {
        if place.nodes.contains(&expr.id) {
            expr.kind = ExprKind::Var(sum);
        }
    });
    sum
}

/// Puts `new` before (0) or after (1) a statement, in the same scope.
fn insert(kernel: &mut Kernel, beside: NodeId, new: &Stmt, side: usize) {
    super::super::shape::expand_stmts(kernel.build, &mut kernel.code, &mut |stmt| {
        let mut both = (stmt.id == beside).then(|| vec![stmt.clone()])?;
        both.insert(side, new.clone());
        Some(both)
    });
}
