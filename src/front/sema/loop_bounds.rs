//! Joins the two bounds of a test such as `i < a && i < b`, so that its loop is one that counts.

use super::{Typer, unwritten};
use crate::ir::*;

/// `var relation bound`.
struct Limit<'e> {
    var: &'e Expr,
    relation: BinaryOp,
    bound: &'e Expr,
}

impl Typer<'_, '_> {
    /// `i < (a < b ? a : b)`, or `test` itself if it has another form.
    pub(super) fn with_one_bound(&mut self, test: Expr, next: Option<&Expr>) -> Expr {
        let counter = next.and_then(Expr::written_place).and_then(Expr::as_var);
        counter.and_then(|counter| self.joined_bounds(&test, counter)).unwrap_or(test)
    }

    fn joined_bounds(&mut self, test: &Expr, counter: VarId) -> Option<Expr> {
        let ExprKind::Binary(BinaryOp::And, left, right) = &test.kind else { return None };
        let (a, b) = (limit(left, counter)?, limit(right, counter)?);
        if a.relation != b.relation || a.bound.ty != b.bound.ty {
            return None;
        }
        let implied = unwritten(test.span());
        let parts = [a.var, a.bound, b.bound, a.bound, b.bound];
        let [var, left, right, then, otherwise] = parts.map(|part| self.copied(part));
        let compared = ExprKind::Binary(a.relation, left?, right?);
        let is_nearer = Box::new(self.node(compared, test.ty.clone(), implied));
        let nearer = ExprKind::Conditional(is_nearer, then?, otherwise?);
        let bound = Box::new(self.node(nearer, a.bound.ty.clone(), implied));
        Some(self.node(ExprKind::Binary(a.relation, var?, bound), test.ty.clone(), test.extent))
    }

    /// `None` unless it is plain arithmetic, which may be evaluated where the source would not.
    fn copied(&mut self, expr: &Expr) -> Option<Box<Expr>> {
        use BinaryOp::{Add, Mul, Sub};
        let kind = match &expr.kind {
            ExprKind::Int(_) | ExprKind::Var(_) => expr.kind.clone(),
            ExprKind::Named(name, value) => ExprKind::Named(*name, value.clone()),
            ExprKind::Cast { value, written } => {
                ExprKind::Cast { value: self.copied(value)?, written: *written }
            }
            ExprKind::Binary(op @ (Add | Sub | Mul), left, right) => {
                ExprKind::Binary(*op, self.copied(left)?, self.copied(right)?)
            }
            _ => return None,
        };
        expr.ty.is_integer().then(|| Box::new(self.node(kind, expr.ty.clone(), expr.extent)))
    }
}

fn limit(test: &Expr, counter: VarId) -> Option<Limit<'_>> {
    use BinaryOp::{Ge, Gt, Le, Lt};
    let ExprKind::Binary(op @ (Lt | Le | Gt | Ge), left, right) = &test.kind else { return None };
    let is_counter = |side: &Expr| side.without_implicit_casts().as_var() == Some(counter);
    match (is_counter(left), is_counter(right)) {
        (true, false) => Some(Limit { var: left, relation: *op, bound: right }),
        (false, true) => Some(Limit { var: right, relation: op.mirrored(), bound: left }),
        _ => None,
    }
}
