//! Hides three integer patterns from NVIDIA's compilers, which get them wrong. Seen with CUDA 13.0
//! and its OpenCL:
//!
//! - NVVM adds two widened `int`s in 32 bits when it moves them out of a loop.
//! - It takes `x + c` and `x + c + 1` for neighbours also where `c + 1` changes its sign.
//! - `ptxas` folds the sign of `-x >> k` into an instruction that applies it at the wrong place.

use super::Lowerer;
use crate::ir::{
    self as sema, BinaryOp, ExprKind, Init, IntType, Node, NodeId, StmtKind, Storage, Type,
    UnaryOp, VarId,
};
use crate::kernel::ir::{Expr, Ty};
use crate::kernel::roles::Role;

/// Unrolling adds less than this to a constant.
const NEAR_THE_SIGN: i128 = 1 << 16;
const DEEPEST_COPY: usize = 8;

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
                && self.may_be_widened(other)
                && self.is_widened_input(operand, 0) =>
            {
                let hidden = opaque(lowered);
                if int.signed { hidden } else { hidden.cast(Ty::Int(int)) }
            }
            Some(_) | None => lowered,
        }
    }

    /// An `int` that is computed from what the kernel or the function is given, or a copy of one.
    fn is_widened_input(&self, operand: &sema::Expr, depth: usize) -> bool {
        let narrow = operand.without_casts();
        let is_given = |var| match self.roles.role(var) {
            Some(role) => matches!(role, Role::Value),
            None => matches!(self.program[var].storage, Storage::Param(_)),
        };
        let is_int = narrow.ty == Type::INT;
        if narrow.as_var().is_some_and(is_given)
            || self.memory.hoists.nodes.contains_key(&narrow.id)
        {
            return is_int;
        }
        let is_input = |it| depth < DEEPEST_COPY && self.is_widened_input(it, depth + 1);
        let is_steady = |it| self.program.constant_int(it).is_some() || is_input(it);
        if let ExprKind::Binary(_, a, b) = &narrow.kind {
            is_int && is_steady(a) && is_steady(b)
        } else if let ExprKind::Unary(_, value) = &narrow.kind {
            is_int && is_input(value)
        } else {
            narrow
                .as_var()
                .is_some_and(|var| matches!(self.values_of(var)[..], [only] if is_input(only)))
        }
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
        let may_be = |it: &sema::Expr, number| {
            self.any_origin(
                it,
                &|it| self.program.constant_int(it) == Some(number),
                &mut Vec::new(),
            )
        };
        let negates = |it: &sema::Expr| match &it.kind {
            _ if self.program.constant_int(it).is_some() => false,
            ExprKind::Binary(BinaryOp::Sub, left, _) => may_be(left, 0),
            ExprKind::Binary(BinaryOp::Mul, a, b) => may_be(a, -1) || may_be(b, -1),
            ExprKind::Binary(BinaryOp::Div, _, by) => may_be(by, -1),
            ExprKind::Binary(BinaryOp::Add, a, b) => [a, b].iter().any(|it| {
                matches!(it.without_casts().kind, ExprKind::Unary(UnaryOp::Complement, _))
            }),
            ExprKind::Update { op: BinaryOp::Mul | BinaryOp::Div, value, .. } => may_be(value, -1),
            other => matches!(other, ExprKind::Unary(UnaryOp::Negate, _)),
        };
        self.program.size_of(&value.ty) == Some(4)
            && self.any_origin(value, &negates, &mut Vec::new())
    }

    /// Whether `value` may be a copy of one that passes `test`, through variables, choices and calls.
    fn any_origin(
        &self,
        value: &sema::Expr,
        test: &dyn Fn(&sema::Expr) -> bool,
        seen: &mut Vec<NodeId>,
    ) -> bool {
        let value = value.without_casts();
        if seen.contains(&value.id) {
            return false;
        }
        seen.push(value.id);
        let mut origins = value.as_var().map(|var| self.values_of(var)).unwrap_or_default();
        if let ExprKind::Conditional(_, then, otherwise) = &value.kind {
            origins.extend([&**then, otherwise]);
        } else if let ExprKind::Comma(_, last) | ExprKind::Assign(_, last) = &value.kind {
            origins.push(last);
        } else if let Some(callee) =
            value.as_call().and_then(|it| self.program[it.0].definition.as_ref())
        {
            Node::Stmt(&callee.body).each_stmt(|stmt| {
                if let StmtKind::Return(result) = &stmt.kind {
                    origins.extend(result);
                }
            });
        }
        test(value) || origins.into_iter().any(|it| self.any_origin(it, test, seen))
    }

    /// The initialisers, writes and arguments from which a variable gets its values in a kernel.
    fn values_of(&self, var: VarId) -> Vec<&sema::Expr> {
        let mut found = Vec::new();
        for code in self.nest.all_code() {
            Node::Stmt(code).each_stmt(|stmt| {
                let StmtKind::Decl(vars) = &stmt.kind else { return };
                for init in vars.iter().filter(|it| it.var == var).flat_map(|it| &it.init) {
                    found.extend(if let Init::Value(value) = init { Some(value) } else { None });
                }
            });
            Node::Stmt(code).each_expr(|it| {
                if it.written_place().and_then(sema::Expr::as_var) == Some(var) {
                    found.push(if let ExprKind::Assign(_, value) = &it.kind { value } else { it });
                } else if let Some((callee, args)) = it.as_call() {
                    let params = self.program[callee].definition.iter().flat_map(|it| &it.params);
                    found.extend(params.zip(args).filter(|it| *it.0 == var).map(|it| it.1));
                }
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
