//! Where a team is *quiet*: no thread has used memory since its last barrier, or since its start.

use crate::analysis::effects::hidden_lengths;
use crate::ir::{Clause, Construct, ExprKind, LeafKind, Node, Stmt, StmtKind};

/// Whether the team is quiet after `stmt`, given whether it was before.
pub fn is_quiet_after(stmt: &Stmt, is_quiet: bool) -> bool {
    if let StmtKind::If { test, then, otherwise } = &stmt.kind {
        let is_quiet = is_quiet && is_idle(Node::Expr(test));
        is_quiet_after(then, is_quiet)
            && otherwise.as_ref().map_or(is_quiet, |arm| is_quiet_after(arm, is_quiet))
    } else if let StmtKind::Block(stmts) = &stmt.kind {
        stmts.iter().fold(is_quiet, |so, it| is_quiet_after(it, so))
    } else {
        stmt.as_construct().map_or_else(|| is_quiet && is_idle(Node::Stmt(stmt)), ends_in_barrier)
    }
}

/// Whether a team that is quiet before `stmt` is so whenever it enters the statement's body or arm.
pub fn is_quiet_inside(stmt: &Stmt) -> bool {
    let body = if let StmtKind::For(header) = &stmt.kind {
        &header.body
    } else if let StmtKind::While { body, .. } | StmtKind::DoWhile { body, .. } = &stmt.kind {
        body
    } else {
        return matches!(&stmt.kind, StmtKind::If { test, .. } if is_idle(Node::Expr(test)));
    };
    let mut is_quiet = true;
    Node::Stmt(stmt).each_child(&mut |part| is_quiet &= part.id() == body.id || is_idle(part));
    is_quiet && is_quiet_after(body, true) && !continues(body)
}

pub fn ends_in_barrier(construct: &Construct) -> bool {
    use LeafKind::{Barrier, For, Sections, Single};
    construct.problem.is_none()
        && construct
            .leaves
            .first()
            .is_some_and(|it| matches!(it.kind, Barrier | For | Sections | Single))
        && !construct.clauses().any(|clause| matches!(clause, Clause::Nowait))
}

/// Whether `code` uses nothing but scalar variables.
fn is_idle(code: Node) -> bool {
    let mut is_idle = true;
    code.walk(&mut |node| {
        is_idle &= match node {
            Node::Stmt(stmt) => !matches!(
                stmt.kind,
                StmtKind::Omp(_) | StmtKind::Opaque(_) | StmtKind::Labelled(..)
            ),
            Node::Expr(expr) => match expr.kind {
                ExprKind::Index(..) | ExprKind::Deref(_) | ExprKind::Member { .. } => false,
                ExprKind::Call(..) | ExprKind::Opaque(..) => false,
                ExprKind::SizeOf(_) | ExprKind::Cast { .. } => {
                    hidden_lengths(expr).next().is_none()
                }
                ExprKind::Int(_)
                | ExprKind::Float { .. }
                | ExprKind::String(_)
                | ExprKind::Named(..)
                | ExprKind::Var(_)
                | ExprKind::Function(_)
                | ExprKind::Compound(_)
                | ExprKind::AddressOf(_)
                | ExprKind::Decay(_)
                | ExprKind::Unary(..)
                | ExprKind::Binary(..)
                | ExprKind::Assign(..)
                | ExprKind::Update { .. }
                | ExprKind::Step { .. }
                | ExprKind::Conditional(..)
                | ExprKind::Comma(..)
                | ExprKind::Block(_) => expr.ty.is_scalar() || expr.ty.is_array(),
            },
        };
        is_idle
    });
    is_idle
}

/// Whether `body` may start its next iteration without reaching its end.
fn continues(body: &Stmt) -> bool {
    let mut found = false;
    Node::Stmt(body).walk(&mut |node| {
        let Node::Stmt(stmt) = node else { return true };
        found |=
            matches!(stmt.kind, StmtKind::Continue) || node.as_opaque().is_some_and(|it| it.jumps);
        !stmt.is_loop()
    });
    found
}
