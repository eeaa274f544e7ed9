//! Hides three integer patterns from NVIDIA's compilers, which get them wrong. Seen with CUDA 13.0
//! and its OpenCL:
//!
//! - NVVM adds two widened `int`s in 32 bits when it moves them out of a loop.
//! - It takes `x + c` and `x + c + 1` for neighbours also where `c + 1` changes its sign.
//! - `ptxas` folds the sign of `-x >> k` into an instruction that applies it at the wrong place.

use super::Lowerer;
use crate::ir::{
    self as sema, BinaryOp, ExprKind, IntType, Node, StmtKind, Storage, Type, UnaryOp,
};
use crate::kernel::ir::{Expr, Ty};
use crate::kernel::roles::Role;

/// Unrolling adds less than this to a constant.
const NEAR_THE_SIGN: i128 = 1 << 16;

impl Lowerer<'_, '_> {
    /// An operand of `op`, which is lowered already. `other` is the second one.
    pub(super) fn shielded(
        &self,
        op: BinaryOp,
        [operand, other]: [&sema::Expr; 2],
        lowered: Expr,
    ) -> Expr {
        let (BinaryOp::Add | BinaryOp::Sub, &Type::Int(int)) = (op, &operand.ty) else {
            return lowered;
        };
        let is_near_sign =
            |value| (IntType::INT.wrap(value).abs() - (1 << 31)).abs() < NEAR_THE_SIGN;
        match self.program.constant_int(operand) {
            Some(value) if int.bytes == 4 && !int.signed && is_near_sign(value) => {
                opaque(lowered).cast(Ty::Int(int))
            }
            None if int.bytes == 8
                && self.is_widened_input(operand)
                && self.may_be_widened(other) =>
            {
                let hidden = opaque(lowered);
                if int.signed { hidden } else { hidden.cast(Ty::Int(int)) }
            }
            Some(_) | None => lowered,
        }
    }

    /// An `int` that the kernel or the function is given.
    fn is_widened_input(&self, operand: &sema::Expr) -> bool {
        let narrow = operand.without_casts();
        let is_given = |var| match self.roles.role(var) {
            Some(role) => matches!(role, Role::Value),
            None => matches!(self.program[var].storage, Storage::Param(_)),
        };
        narrow.ty == Type::INT
            && (narrow.as_var().is_some_and(is_given)
                || self.memory.hoists.nodes.contains_key(&narrow.id))
    }

    /// Whether a sum has a term that the compiler may know as an `int`. A product of variables is none.
    fn may_be_widened(&self, sum: &sema::Expr) -> bool {
        let is_constant = |it| self.program.constant_int(it).is_some();
        let inner = sum.without_casts();
        if let (ExprKind::Binary(op, a, b), Some(8)) =
            (&inner.kind, self.program.size_of(&inner.ty))
        {
            let is_linear = matches!(op, BinaryOp::Add | BinaryOp::Sub)
                || (*op == BinaryOp::Mul && (is_constant(a) || is_constant(b)));
            return is_linear && (self.may_be_widened(a) || self.may_be_widened(b));
        }
        !is_constant(sum)
    }

    pub(super) fn may_be_negation(&self, value: &sema::Expr) -> bool {
        if self.program.size_of(&value.ty) != Some(4) {
            return false;
        }
        let negates = |it: &sema::Expr| {
            let it = it.without_casts();
            let is_zero = |it| self.program.constant_int(it) == Some(0);
            self.program.constant_int(it).is_none()
                && (matches!(it.kind, ExprKind::Unary(UnaryOp::Negate, _))
                    || matches!(&it.kind, ExprKind::Binary(BinaryOp::Sub, left, _) if is_zero(left)))
        };
        let Some(var) = value.without_casts().as_var() else { return negates(value) };
        let mut found = false;
        for code in self.nest.all_code() {
            Node::Stmt(code).each_stmt(|stmt| {
                let StmtKind::Decl(vars) = &stmt.kind else { return };
                for init in vars.iter().filter(|it| it.var == var).flat_map(|it| &it.init) {
                    init.each_value(&mut |it| found |= negates(it));
                }
            });
            found |= Node::Stmt(code).any_expr(|it| {
                matches!(&it.kind, ExprKind::Assign(to, it) if to.as_var() == Some(var) && negates(it))
            });
        }
        found
    }
}

/// `value >> by` as `~(~value >> by)`.
pub(super) fn shifted_by_complement(value: Expr, by: Expr, ty: &Type) -> Expr {
    let ty = Ty::Int(if let Type::Int(int) = ty { *int } else { IntType::INT });
    let complement = |it: Expr| Expr::Unary(UnaryOp::Complement, Box::new(it));
    complement(opaque(complement(value.cast(Ty::LONG))).op(BinaryOp::Shr, by)).cast(ty)
}

fn opaque(value: Expr) -> Expr {
    Expr::Call("OMP2GPU_LONG".into(), vec![value])
}
