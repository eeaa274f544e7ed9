//! Fuses a product into a sum whose order changes anyway, where the compiler may fuse nothing.

use super::{Lowered, Lowerer};
use crate::analysis::effects::is_pure;
use crate::analysis::idioms::{Combine, Update};
use crate::ir::{self as sema, BinaryOp, ExprKind, FloatType, ReductionOp, Type, UnaryOp};
use crate::kernel::ir::{Expr, Rounding};
use crate::kernel::memory::Start;
use crate::kernel::roles::Role;

impl Lowerer<'_, '_> {
    /// Lowers an expression whose value is not used.
    pub(super) fn fused_or_plain(&mut self, expr: &sema::Expr) -> Lowered<Expr> {
        let Some((target, op, [a, b])) = self.product_into_reordered_sum(expr) else {
            return self.expr(expr);
        };
        let (sum, a, b) = (self.expr(target)?, self.typed(a)?, self.typed(b)?);
        let a = if op == BinaryOp::Sub { Expr::Unary(UnaryOp::Negate, Box::new(a)) } else { a };
        let single = target.ty == Type::Float(FloatType::Float);
        let fused = Expr::Math { name: "fma".into(), single, args: vec![a, b, sum.clone()] };
        Ok(sum.assign(None, fused))
    }

    fn product_into_reordered_sum<'e>(
        &self,
        expr: &'e sema::Expr,
    ) -> Option<(&'e sema::Expr, BinaryOp, [&'e sema::Expr; 2])> {
        (self.builder.module.rounding == Rounding::FusedIntoSums).then_some(())?;
        let Update { target, combine, operand, .. } = Update::of_expr(self.program, expr)?;
        let (Combine::Op(op @ (BinaryOp::Add | BinaryOp::Sub)), product) = (combine, operand?)
        else {
            return None;
        };
        let ExprKind::Binary(BinaryOp::Mul, a, b) = &product.kind else { return None };
        let fuses = matches!(target.ty, Type::Float(FloatType::Float | FloatType::Double))
            && product.ty == target.ty
            && !self.memory.trace.unordered.contains_key(&product.id)
            && is_pure(self.program, target)
            && (self.is_reduced(target) || self.mapping.kernel.reordered.contains(&expr.id));
        fuses.then_some((target, op, [a, b]))
    }

    /// Whether each thread has a part of this sum, by the directive.
    fn is_reduced(&self, place: &sema::Expr) -> bool {
        let is_sum = |op: &ReductionOp| matches!(op, ReductionOp::Add);
        if let Some(Role::Reduced(op)) = place.as_var().and_then(|var| self.roles.role(var)) {
            return is_sum(op);
        }
        self.memory.buffers.iter().any(|buffer| {
            let start = buffer.copy.as_ref().map(|copy| &copy.start);
            matches!(start, Some(Start::Identity(op)) if is_sum(op))
                && buffer.accesses.iter().any(|access| access.expr.id == place.id && access.exact)
        })
    }
}
