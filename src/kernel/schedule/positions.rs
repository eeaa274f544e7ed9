//! Finds `if (x < best) { best = x; at = j; }` in an inner loop, which lanes can share like a sum.

use super::Mapper;
use super::sums::{Store, Sum};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{declared_in, only_reads};
use crate::analysis::idioms::{holds, mentions, same};
use crate::ir::{BinaryOp, Expr, ExprKind, Node, ReductionOp, Stmt, StmtKind, VarId};

impl<'p> Mapper<'_, 'p> {
    /// The extremes whose first place a loop that counts up keeps.
    pub(super) fn located_extremes(&self, stmt: &'p Stmt) -> Vec<Sum<'p>> {
        let (program, mut found) = (self.nest.program, Vec::new());
        let rises = |it: &Canonical| it.ascends() && it.is_plain(program) && !it.subtracts;
        let Some(form) = Canonical::of(stmt).filter(rises) else { return found };
        let declared = declared_in(Node::Stmt(stmt));
        let is_own = |var: VarId, uses: usize| {
            mentions(stmt, var) == uses
                && !declared.contains(&var)
                && self.has_copy_of(var)
                && self.nest.facts.is_unaliased_local(var)
                && program.size_of(&program[var].ty) >= Some(4)
        };
        Node::Stmt(form.body).each_stmt(|it| {
            let Some(Choice { best, at, value, op }) = Choice::of(it, form.var) else { return };
            let ty = program[best].ty.clone();
            let is_exact = ty.is_arithmetic()
                && program[at].ty.is_integer()
                && holds(&program[at].ty, &program[form.var].ty);
            if is_exact && is_own(best, 2) && is_own(at, 1) && only_reads(program, value) {
                found.push(Sum {
                    store: Store::Located { best, at },
                    op,
                    ty,
                    keeps_first_zero: false,
                    recheck: None,
                });
            }
        });
        found
    }
}

struct Choice<'p> {
    best: VarId,
    at: VarId,
    value: &'p Expr,
    op: ReductionOp,
}

impl<'p> Choice<'p> {
    /// The comparison is strict, so of equal values the first stays.
    fn of(stmt: &'p Stmt, counter: VarId) -> Option<Self> {
        let StmtKind::If { test, then, otherwise: None } = &stmt.kind else { return None };
        let ExprKind::Binary(op @ (BinaryOp::Lt | BinaryOp::Gt), left, right) =
            &test.without_implicit_casts().kind
        else {
            return None;
        };
        let [first, second] = then.as_list() else { return None };
        let (first, second) = (first.as_assignment()?, second.as_assignment()?);
        let is_counter = |it: &Expr| it.without_implicit_casts().as_var() == Some(counter);
        let mut orders = [(first, second), (second, first)].into_iter();
        let ((best, value), (at, _)) = orders.find(|(_, (_, place))| is_counter(place))?;
        let mut sides = [(left, right, *op), (right, left, op.mirrored())].into_iter();
        let (compared, _, op) = sides.find(|(_, kept, _)| kept.as_var() == Some(best))?;
        let op = if op == BinaryOp::Lt { ReductionOp::Min } else { ReductionOp::Max };
        (same(compared, value) && compared.ty == value.ty).then_some(Choice { best, at, value, op })
    }
}
