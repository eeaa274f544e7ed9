//! Under `-fwrapv` a signed sum or product wraps. No dialect has that, so it is computed as unsigned.

use super::{Lowered, Lowerer};
use crate::ir::{self as sema, BinaryOp, ExprKind, IntType, Type, UnaryOp};
use crate::kernel::ir::{Expr, Ty};

impl Lowerer<'_, '_> {
    /// `None` unless `expr` is a signed operation whose overflow the host's compiler defines.
    pub(super) fn wrapping_operation(&mut self, expr: &sema::Expr) -> Lowered<Option<Expr>> {
        let in_type =
            if let ExprKind::Update { in_type, .. } = &expr.kind { in_type } else { &expr.ty };
        let Type::Int(int @ IntType { signed: true, bytes: 4.. }) = *in_type else {
            return Ok(None);
        };
        let function = &self.program[self.frame.function.unwrap_or(self.nest.site.function)];
        let unit = function.definition.as_ref().map(|definition| &self.program[definition.unit]);
        if !unit.is_some_and(|unit| unit.semantics.overflow_wraps)
            || self.program.constant_value(expr).is_some()
        {
            return Ok(None);
        }
        let unsigned = |value: Expr| value.cast(Ty::Int(IntType { signed: false, ..int }));
        let signed = |value: Expr| value.cast(Ty::Int(int));
        let may_overflow = |op: &BinaryOp| {
            matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl)
        };
        Ok(Some(
            if let ExprKind::Binary(op, a, b) = &expr.kind
                && may_overflow(op)
                && !a.ty.is_pointer()
            {
                signed(unsigned(self.expr(a)?).op(*op, self.expr(b)?))
            } else if let ExprKind::Unary(UnaryOp::Negate, operand) = &expr.kind {
                signed(Expr::Unary(UnaryOp::Negate, Box::new(unsigned(self.expr(operand)?))))
            } else if let ExprKind::Update { op, target, value, .. } = &expr.kind
                && may_overflow(op)
                && *op != BinaryOp::Shl
                && target.ty != Type::Bool
            {
                self.expr(target)?.assign(Some(*op), unsigned(self.expr(value)?))
            } else if let ExprKind::Step { target, by, postfix } = &expr.kind {
                let by = unsigned(Expr::int((*by).into()));
                let stepped = self.expr(target)?.assign(Some(BinaryOp::Add), by.clone());
                if *postfix { signed(stepped.op(BinaryOp::Sub, by)) } else { stepped }
            } else {
                return Ok(None);
            },
        ))
    }
}
