//! Finds the steps by which a loop's body moves a variable.

use super::shape::any_stmt;
use crate::analysis::canonical::increment;
use crate::analysis::idioms::mentions;
use crate::ir::*;

/// Whether each run of a body goes from its top to its end.
pub fn is_straight(body: &Stmt) -> bool {
    let leaves = |it: &Stmt| matches!(it.kind, StmtKind::Goto(_) | StmtKind::Return(_));
    !body.jumps_out() && !body.holds_label() && !any_stmt(body, leaves)
}

/// The increments of `var` that each run of a straight body makes once.
pub fn sure_increments(code: &Stmt, var: VarId) -> Vec<&Expr> {
    let mut found = Vec::new();
    Node::Stmt(code).walk(&mut |node| match node {
        Node::Stmt(it) => {
            matches!(it.kind, StmtKind::Block(_) | StmtKind::Expr(_) | StmtKind::Decl(_))
        }
        Node::Expr(it) => {
            found.extend(increment(it, var).map(|_| it));
            !may_skip_operands(it)
        }
    });
    found
}

fn may_skip_operands(expr: &Expr) -> bool {
    matches!(
        expr.kind,
        ExprKind::Conditional(..)
            | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..)
            | ExprKind::Block(_)
            | ExprKind::Opaque(..)
    )
}

/// Takes an increment out of a straight body, if nothing there sees the value that it gives.
pub fn take_last_increment(body: &mut Vec<Stmt>, var: VarId) -> Option<Expr> {
    let at = body.iter().rposition(|it| mentions(it, var) > 0)?;
    if let StmtKind::Block(inner) = &mut body[at].kind {
        return take_last_increment(inner, var);
    }
    let [step] = sure_increments(&body[at], var)[..] else { return None };
    let step = step.clone();
    if matches!(&body[at].kind, StmtKind::Expr(whole) if whole.without_casts().id == step.id) {
        body.remove(at);
        return Some(step);
    }
    let is_postfix = matches!(step.kind, ExprKind::Step { postfix: true, .. });
    (is_postfix && mentions(&body[at], var) == 1).then_some(())?;
    body[at].edit_exprs(|expr| {
        if expr.id == step.id {
            expr.kind = ExprKind::Var(var);
        }
    });
    Some(step)
}
