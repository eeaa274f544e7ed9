//! Unary, binary, assignment and conditional operators.

use super::is_place;
use crate::front::sema::opaque::describe;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::ast;
use crate::ir::*;

/// The most nodes of an operand that is typed twice instead of being kept in a temporary.
pub const REPEAT_LIMIT: usize = 48;

/// The types to which a binary operator converts its operands, and that of its result.
struct Typing {
    left: Type,
    right: Type,
    result: Type,
}

/// The operator that `symbol` or `symbol=` spells.
pub fn binary_op(symbol: &str) -> BinaryOp {
    match symbol {
        "+" | "+=" => BinaryOp::Add,
        "-" | "-=" => BinaryOp::Sub,
        "*" | "*=" => BinaryOp::Mul,
        "/" | "/=" => BinaryOp::Div,
        "%" | "%=" => BinaryOp::Rem,
        "<<" | "<<=" => BinaryOp::Shl,
        ">>" | ">>=" => BinaryOp::Shr,
        "&" | "&=" => BinaryOp::BitAnd,
        "|" | "|=" => BinaryOp::BitOr,
        "^" | "^=" => BinaryOp::BitXor,
        "<" => BinaryOp::Lt,
        "<=" => BinaryOp::Le,
        ">" => BinaryOp::Gt,
        ">=" => BinaryOp::Ge,
        "==" => BinaryOp::Eq,
        "!=" => BinaryOp::Ne,
        "&&" => BinaryOp::And,
        _ => BinaryOp::Or,
    }
}

impl Typer<'_, '_> {
    pub(super) fn prefix(&mut self, symbol: &str, written: &ast::Expr, extent: Extent) -> Expr {
        if matches!(symbol, "++" | "--") {
            return self.step(symbol, written, false, extent);
        }
        let operand = if symbol == "&" { self.expr(written) } else { self.value(written) };
        self.unary(symbol, operand, extent)
    }

    pub(in crate::front::sema) fn unary(
        &mut self,
        symbol: &str,
        operand: Expr,
        extent: Extent,
    ) -> Expr {
        if matches!(symbol, "+" | "-" | "~" | "!")
            && self.complex_part(&operand.ty).is_some()
            && let Some(result) = self.complex_unary(symbol, operand.clone(), extent)
        {
            return result;
        }
        let (op, operand, ty) = match (symbol, &operand.ty) {
            ("&", _) => return self.address_of(operand, extent),
            ("*", _) => return self.deref(operand, extent),
            ("+", ty) if ty.is_arithmetic() => return Expr { extent, ..self.promote(operand) },
            ("!", ty) if ty.is_scalar() => (UnaryOp::Not, operand, Some(self.truth_type())),
            ("-", ty) if ty.is_arithmetic() => (UnaryOp::Negate, self.promote(operand), None),
            ("~", ty) if ty.is_integer() => (UnaryOp::Complement, self.promote(operand), None),
            _ => {
                let what = describe(&format!("`{symbol}`"), &[&operand]);
                return self.opaque(what, vec![operand], extent);
            }
        };
        let ty = ty.unwrap_or_else(|| operand.ty.clone());
        self.node(ExprKind::Unary(op, Box::new(operand)), ty, extent)
    }

    pub(super) fn step(
        &mut self,
        symbol: &str,
        written: &ast::Expr,
        postfix: bool,
        extent: Extent,
    ) -> Expr {
        let target = self.expr(written);
        self.stepped(target, if symbol == "++" { 1 } else { -1 }, postfix, extent)
    }

    pub(in crate::front::sema) fn stepped(
        &mut self,
        target: Expr,
        by: i8,
        postfix: bool,
        extent: Extent,
    ) -> Expr {
        if !is_place(&target) || !target.ty.is_scalar() {
            let what = describe(if by > 0 { "`++`" } else { "`--`" }, &[&target]);
            return self.opaque_write(what, vec![target], extent);
        }
        if self.is_atomic_object(&target) {
            let op = if by > 0 { BinaryOp::Add } else { BinaryOp::Sub };
            let one = self.node(ExprKind::Int(1), Type::INT, unwritten(extent.span));
            return self.atomic_update(op, [target, one], postfix, extent);
        }
        let ty = target.ty.clone();
        self.node(ExprKind::Step { target: Box::new(target), by, postfix }, ty, extent)
    }

    pub(in crate::front::sema) fn binary(
        &mut self,
        op: BinaryOp,
        mut left: Expr,
        mut right: Expr,
        extent: Extent,
    ) -> Expr {
        if op == BinaryOp::Add && right.ty.is_pointer() && left.ty.is_integer() {
            std::mem::swap(&mut left, &mut right);
        }
        if self.common_part(&left.ty, &right.ty).is_some()
            && let Some(result) = self.complex_binary(op, [left.clone(), right.clone()], extent)
        {
            return result;
        }
        let Some(typing) = self.typing(op, &left, &right) else {
            let what = describe("arithmetic", &[&left, &right]);
            // With a type from a missing header, `(T) & x` and `(T) * p` may be casts.
            let may_be_cast = matches!(op, BinaryOp::BitAnd | BinaryOp::Mul)
                && matches!(&left.kind, ExprKind::Opaque(_, operands) if operands.is_empty());
            let build = if may_be_cast { Self::opaque_call } else { Self::opaque };
            return build(self, what, vec![left, right], extent);
        };
        let (left, right) = (self.convert(left, &typing.left), self.convert(right, &typing.right));
        self.node(ExprKind::Binary(op, Box::new(left), Box::new(right)), typing.result, extent)
    }

    fn typing(&self, op: BinaryOp, left: &Expr, right: &Expr) -> Option<Typing> {
        use BinaryOp::*;
        let (a, b) = (left.ty.clone(), right.ty.clone());
        let are_integers = a.is_integer() && b.is_integer();
        let (left, right, result) = match op {
            _ if !a.is_scalar() || !b.is_scalar() => return None,
            And | Or => (a, b, self.truth_type()),
            Shl | Shr if are_integers => {
                (self.promoted_type(left), self.promoted_type(right), self.promoted_type(left))
            }
            Shl | Shr | Rem | BitAnd | BitOr | BitXor if !are_integers => return None,
            Add | Sub if a.is_pointer() && b.is_integer() => (a.clone(), b, a),
            Sub if a.is_pointer() && b.is_pointer() => (a, b, Type::LONG),
            _ if op.is_comparison() => {
                let pointer = [a, b].into_iter().find(Type::is_pointer);
                let common = pointer.or_else(|| self.common_type(left, right))?;
                (common.clone(), common, self.truth_type())
            }
            _ => {
                let common = self.common_type(left, right)?;
                (common.clone(), common.clone(), common)
            }
        };
        Some(Typing { left, right, result })
    }

    pub(super) fn assignment(
        &mut self,
        symbol: &str,
        target: &ast::Expr,
        value: &ast::Expr,
        extent: Extent,
    ) -> Expr {
        let (place, value) = (self.expr(target), self.value(value));
        if symbol != "=" && is_place(&place) && self.is_atomic_object(&place) {
            return self.atomic_update(binary_op(symbol), [place, value], false, extent);
        }
        let is_complex = self.common_part(&place.ty, &value.ty).is_some();
        if symbol != "=" && is_complex && self.may_repeat(&place) {
            let old = Expr { extent: unwritten(place.span()), ..self.expr(target) };
            let new = self.binary(binary_op(symbol), old, value, unwritten(extent.span));
            return self.assign("=", place, new, extent);
        }
        self.assign(symbol, place, value, extent)
    }

    pub(in crate::front::sema) fn assign(
        &mut self,
        symbol: &str,
        target: Expr,
        value: Expr,
        extent: Extent,
    ) -> Expr {
        let (ty, op) = (target.ty.clone(), binary_op(symbol));
        let is_plain = is_place(&target);
        let kind = match self.typing(op, &target, &value) {
            _ if is_plain && symbol == "=" => {
                ExprKind::Assign(Box::new(target), Box::new(self.convert(value, &ty)))
            }
            Some(typing) if is_plain => {
                let value = Box::new(self.convert(value, &typing.right));
                ExprKind::Update { op, target: Box::new(target), value, in_type: typing.result }
            }
            _ => {
                let what = describe(&format!("`{symbol}`"), &[&target, &value]);
                return self.opaque_write(what, vec![target, value], extent);
            }
        };
        self.node(kind, ty, extent)
    }

    pub(super) fn conditional(
        &mut self,
        test: &ast::Expr,
        then: Option<&ast::Expr>,
        otherwise: &ast::Expr,
        extent: Extent,
    ) -> Expr {
        let mut temporaries = Vec::new();
        let [test, then] = match then {
            Some(then) => [self.condition(test), self.value(then)],
            None => self.twice(test, &mut temporaries),
        };
        let otherwise = self.value(otherwise);
        let choice = self.choice(test, then, otherwise, extent);
        self.with_temporaries(temporaries, choice)
    }

    pub(in crate::front::sema) fn choice(
        &mut self,
        test: Expr,
        then: Expr,
        otherwise: Expr,
        extent: Extent,
    ) -> Expr {
        let complex = self.common_part(&then.ty, &otherwise.ty).map(|it| self.complex_type(it));
        let Some(ty) =
            complex.or_else(|| self.choice_type(&then, &otherwise)).filter(|_| test.ty.is_scalar())
        else {
            let what = describe("`?:`", &[&test, &then, &otherwise]);
            return self.opaque(what, vec![test, then, otherwise], extent);
        };
        let [then, otherwise] = [then, otherwise].map(|arm| Box::new(self.convert(arm, &ty)));
        self.node(ExprKind::Conditional(Box::new(test), then, otherwise), ty, extent)
    }

    fn choice_type(&self, then: &Expr, otherwise: &Expr) -> Option<Type> {
        let is_null = |arm: &Expr| {
            let mut inner = arm;
            while let ExprKind::Cast { value, .. } | ExprKind::Named(_, value) = &inner.kind {
                inner = value;
            }
            matches!(inner.kind, ExprKind::Int(0)) && arm.ty.element() == Some(&Type::Void)
        };
        Some(match (&then.ty, &otherwise.ty) {
            (Type::Unknown(name), _) | (_, Type::Unknown(name)) if &**name == "?" => return None,
            (a, b) if a == b && (self.is_cxx() || !a.is_arithmetic()) => a.clone(),
            (Type::Void, _) | (_, Type::Void) => Type::Void,
            (a @ Type::Pointer(_), b) if b.is_integer() || is_null(otherwise) => a.clone(),
            (a, b @ Type::Pointer(_)) if a.is_integer() || is_null(then) => b.clone(),
            (a @ Type::Pointer(_), b) if crate::front::sema::types::compatible(a, b) => a.clone(),
            (Type::Pointer(_), Type::Pointer(_)) => Type::Void.pointer_to(),
            _ => self.common_type(then, otherwise)?,
        })
    }

    /// Two expressions for the value of one that is evaluated once.
    pub(super) fn twice(
        &mut self,
        written: &ast::Expr,
        temporaries: &mut Vec<Declared>,
    ) -> [Expr; 2] {
        let value = self.value(written);
        let implied = unwritten(value.span());
        if self.may_repeat(&value) {
            return [
                Expr { extent: implied, ..value },
                Expr { extent: implied, ..self.value(written) },
            ];
        }
        let var = self.hidden_var("value", value, Hidden::Temporary, temporaries);
        [self.var_expr(var, implied), self.var_expr(var, implied)]
    }

    fn may_repeat(&self, value: &Expr) -> bool {
        let mut nodes = 0;
        !Node::Expr(value).any_expr(|part| {
            nodes += 1;
            let has_effect = match &part.kind {
                ExprKind::Call(..) => !part.as_call().is_some_and(|(it, _)| self.is_pure_math(it)),
                ExprKind::Var(var) => self.program()[*var].is_volatile,
                ExprKind::Block(_) | ExprKind::Opaque(..) => true,
                _ => part.written_place().is_some(),
            };
            has_effect || nodes > REPEAT_LIMIT
        })
    }

    pub(in crate::front::sema) fn with_temporaries(
        &mut self,
        temporaries: Vec<Declared>,
        value: Expr,
    ) -> Expr {
        if temporaries.is_empty() {
            return value;
        }
        let (extent, implied) = (value.extent, unwritten(value.span()));
        let kinds =
            [StmtKind::Decl(temporaries), StmtKind::Expr(Expr { extent: implied, ..value })];
        let stmts = kinds.map(|kind| self.stmt(kind, implied));
        let body = self.stmt(StmtKind::Block(stmts.into()), implied);
        self.block_expr(body, extent)
    }
}
