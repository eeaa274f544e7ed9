//! Where a team is *quiet*: no thread has used memory since its last barrier, or since its start.

use crate::sema::ir::{Clause, Construct, ExprKind, LeafKind, Node, Stmt, StmtKind};

/// Whether the team is quiet after `stmt`, given whether it was before.
pub fn is_quiet_after(stmt: &Stmt, is_quiet: bool) -> bool {
    match &stmt.kind {
        StmtKind::Omp(construct) => ends_in_barrier(construct),
        StmtKind::Block(stmts) => stmts.iter().fold(is_quiet, |so, it| is_quiet_after(it, so)),
        StmtKind::If { test, then, otherwise } => {
            let is_quiet = is_quiet && is_idle(Node::Expr(test));
            is_quiet_after(then, is_quiet)
                && otherwise.as_ref().map_or(is_quiet, |arm| is_quiet_after(arm, is_quiet))
        }
        _ => is_quiet && is_idle(Node::Stmt(stmt)),
    }
}

/// Whether a team that is quiet before `stmt` is so whenever it enters the statement's body or arm.
pub fn is_quiet_inside(stmt: &Stmt) -> bool {
    let body = match &stmt.kind {
        StmtKind::If { test, .. } => return is_idle(Node::Expr(test)),
        StmtKind::For(header) => &header.body,
        StmtKind::While { body, .. } | StmtKind::DoWhile { body, .. } => body,
        _ => return false,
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
                _ => expr.ty.is_scalar() || expr.ty.is_array(),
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
        found |= match &stmt.kind {
            StmtKind::Opaque(opaque) => opaque.jumps,
            other => matches!(other, StmtKind::Continue),
        };
        !stmt.is_loop()
    });
    found
}
