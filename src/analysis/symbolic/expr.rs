//! Evaluates expressions.

use super::memory::Place;
use super::wrapping::Evidence;
use super::{Address, Evaluator, Gap, Root, Value, WEIGHT_LIMIT};
use crate::analysis::effects::assigned_in;
use crate::analysis::poly::{Atom, Op, Poly};
use crate::ir::{BinaryOp, Expr, ExprKind, Init, IntType, Length, Node, StmtKind, Type, UnaryOp};

const FAR_SHIFT: i128 = 16;

impl<'p> Evaluator<'_, 'p> {
    pub(super) fn value(&mut self, expr: &'p Expr) -> Value {
        self.steps += 1;
        if self.setting.given.contains(&expr.id) {
            return Value::Int(self.stored(Atom::Given(expr.id), &expr.ty));
        }
        let value = self.compute(expr);
        let is_heavy = matches!(&value, Value::Int(poly) if poly.weight() > WEIGHT_LIMIT);
        if is_heavy { self.any(&expr.ty) } else { value }
    }

    pub(super) fn int(&mut self, expr: &'p Expr) -> Poly {
        if let Value::Int(poly) = self.value(expr) { poly } else { self.trace.unknown(None) }
    }

    fn compute(&mut self, expr: &'p Expr) -> Value {
        match &expr.kind {
            ExprKind::Int(_) | ExprKind::Named(..) | ExprKind::SizeOf(_)
                if expr.ty.is_integer() =>
            {
                self.poly_of(expr).map_or_else(|| self.any(&expr.ty), Value::Int)
            }
            ExprKind::Named(_, inner) => self.value(inner),
            ExprKind::Int(_) if expr.ty.is_pointer() => Value::Pointer(Vec::new()),
            ExprKind::Int(_) | ExprKind::SizeOf(_) | ExprKind::Float { .. } => Value::Other,
            ExprKind::Function(_) => Value::pointer_to(Root::Literal),
            // A cleared struct has only null pointers.
            ExprKind::Compound(init)
                if matches!(&**init, Init::List(items) if items.is_empty())
                    && self.program.holds_pointer(&expr.ty) =>
            {
                Value::Pointer(Vec::new())
            }
            ExprKind::Compound(init) if is_copy(init, &expr.ty) => {
                let mut copied = Value::Other;
                init.each_value(&mut |it| copied = self.value(it));
                copied
            }
            ExprKind::Var(_)
            | ExprKind::String(_)
            | ExprKind::Deref(_)
            | ExprKind::Index(..)
            | ExprKind::Member { .. }
            | ExprKind::Compound(_) => {
                let place = self.place(expr);
                self.read(&place, expr)
            }
            ExprKind::AddressOf(place) | ExprKind::Decay(place) => {
                Value::Pointer(self.address(place))
            }
            ExprKind::Cast { value, .. } => {
                let operand = self.value(value);
                self.convert(operand, &value.ty, &expr.ty)
            }
            ExprKind::Unary(op, operand) => match (op, self.value(operand)) {
                (UnaryOp::Negate, Value::Int(poly)) => Value::Int(self.computed(-&poly, &expr.ty)),
                (UnaryOp::Not, _) => self.between(0, 1),
                _ => self.any(&expr.ty),
            },
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                if self.known_test(left) != Some(*op == BinaryOp::Or) {
                    self.value(left);
                    let goes_on = *op == BinaryOp::And;
                    self.branch(|this| this.knowing(left, goes_on, |it| it.value(right)), |_| ());
                }
                self.between(0, 1)
            }
            ExprKind::Binary(op, left, right) => {
                let [a, b] = self.both(expr, [left, right]);
                self.binary(*op, a, b, &left.ty, &expr.ty)
            }
            ExprKind::Assign(target, value) => {
                let (value, place) = self.value_and_place(expr, value, target);
                self.write(&place, target, value.clone());
                value
            }
            ExprKind::Update { op, target, value, in_type } => {
                let (operand, place) = self.value_and_place(expr, value, target);
                self.update((target, &place), *op, operand, in_type).1
            }
            ExprKind::Step { target, by, postfix } => {
                let by = Value::Int(Poly::constant((*by).into()));
                let is_promoted =
                    target.ty.is_integer() && self.program.size_of(&target.ty) < Some(4);
                let in_type = if is_promoted { &Type::INT } else { &target.ty };
                let place = self.place(target);
                let (old, new) = self.update((target, &place), BinaryOp::Add, by, in_type);
                if *postfix { old } else { new }
            }
            ExprKind::Conditional(test, then, otherwise) => self.conditional(test, then, otherwise),
            ExprKind::Comma(first, second) => {
                self.value(first);
                self.value(second)
            }
            ExprKind::Call(callee, args) => self.call(expr, callee, args),
            ExprKind::Block(body) => match body.as_list().split_last() {
                Some((last, before)) => {
                    before.iter().for_each(|stmt| self.stmt(stmt));
                    if let StmtKind::Expr(result) = &last.kind {
                        return self.value(result);
                    }
                    self.stmt(last);
                    self.any(&expr.ty)
                }
                None => Value::Other,
            },
            ExprKind::Opaque(opaque, operands) => {
                self.guarded(|this| operands.iter().for_each(|operand| drop(this.value(operand))));
                self.trace.gaps.push((expr.span(), Gap::Opaque(opaque.what.clone())));
                self.forget(&assigned_in(Node::Expr(expr)));
                self.may_have_stopped = true;
                self.any(&expr.ty)
            }
        }
    }

    fn both(&mut self, whole: &'p Expr, operands: [&'p Expr; 2]) -> [Value; 2] {
        let [(a, first), (b, second)] = operands.map(|it| self.operand(it, |this| this.value(it)));
        self.note_order(whole, &[first, second]);
        [a, b]
    }

    /// The two sides of an assignment. The target itself is used only after both.
    fn value_and_place(
        &mut self,
        whole: &'p Expr,
        value: &'p Expr,
        target: &'p Expr,
    ) -> (Value, Place) {
        let (value, first) = self.operand(value, |this| this.value(value));
        let (place, second) = self.operand(target, |this| this.place(target));
        if target.as_var().is_none() {
            self.note_order(whole, &[first, second]);
        }
        (value, place)
    }

    /// The value of an integer expression made of constants and variables alone.
    pub(super) fn poly_of(&mut self, expr: &Expr) -> Option<Poly> {
        let value = match &expr.kind {
            _ if !expr.ty.is_integer() => return None,
            ExprKind::Int(value) => return Some(Poly::constant(*value)),
            ExprKind::Named(id, _) => {
                let value = self.program.constant_int(expr)?;
                let constant = &self.program[*id];
                let folds =
                    constant.is_universal() || (self.setting.folds_constants && !constant.tunable);
                let is_huge = i64::try_from(value).is_err();
                return Some(if folds || (is_huge && !constant.tunable) {
                    Poly::constant(value)
                } else {
                    self.stored(Atom::Constant(*id, IntType::LONG.wrap(value)), &expr.ty)
                });
            }
            ExprKind::SizeOf(ty) => return self.size_of(ty),
            ExprKind::Var(var) if self.is_register(*var) => self.read_register(*var),
            ExprKind::Cast { value, .. } => {
                let operand = Value::Int(self.poly_of(value)?);
                self.convert(operand, &value.ty, &expr.ty)
            }
            ExprKind::Unary(UnaryOp::Negate, operand) => {
                let negated = -&self.poly_of(operand)?;
                Value::Int(self.computed(negated, &expr.ty))
            }
            ExprKind::Binary(op, left, right) => {
                let (a, b) = (self.poly_of(left)?, self.poly_of(right)?);
                self.binary(*op, Value::Int(a), Value::Int(b), &left.ty, &expr.ty)
            }
            ExprKind::Float { .. }
            | ExprKind::String(_)
            | ExprKind::Var(_)
            | ExprKind::Function(_)
            | ExprKind::Deref(_)
            | ExprKind::Index(..)
            | ExprKind::Member { .. }
            | ExprKind::Compound(_)
            | ExprKind::AddressOf(_)
            | ExprKind::Decay(_)
            | ExprKind::Unary(..)
            | ExprKind::Assign(..)
            | ExprKind::Update { .. }
            | ExprKind::Step { .. }
            | ExprKind::Conditional(..)
            | ExprKind::Comma(..)
            | ExprKind::Call(..)
            | ExprKind::Block(_)
            | ExprKind::Opaque(..) => return None,
        };
        match value {
            Value::Int(poly) => Some(poly),
            Value::Pointer(_) | Value::Copy(_) | Value::Other => None,
        }
    }

    pub(super) fn size_of(&mut self, ty: &Type) -> Option<Poly> {
        let Type::Array(element, length) = ty else {
            let size = if *ty == Type::Void { Some(1) } else { self.program.size_of(ty) };
            return size.map(|size| Poly::constant(size.into()));
        };
        let count = match length {
            Length::Fixed { spelled: Some(expr), .. } | Length::Variable(expr) => {
                let count = self.poly_of(expr)?;
                self.as_long(&count, Evidence::Proof)
            }
            Length::Fixed { value, .. } => Poly::constant((*value).into()),
            Length::Incomplete => return None,
        };
        Some(&count * &self.size_of(element)?)
    }

    /// `value + count`, for an integer or a pointer of type `ty`.
    pub(super) fn advance(&mut self, value: Value, count: &Poly, ty: &Type) -> Value {
        match (value, ty.element()) {
            (Value::Int(poly), _) => Value::Int(self.computed(&poly + count, ty)),
            (Value::Pointer(addresses), Some(element)) => {
                let bytes = match self.size_of(element) {
                    Some(size) => &self.offset(count) * &size,
                    None => {
                        let unit = self.program.size_of(element.innermost()).unwrap_or(1);
                        &self.trace.unknown(None) * i128::from(unit)
                    }
                };
                Value::Pointer(addresses.iter().map(|address| address.plus(&bytes)).collect())
            }
            _ => self.any(ty),
        }
    }

    /// `a - b` in elements. Both are also noted as being compared.
    pub(super) fn pointer_difference(&mut self, a: &Value, b: &Value, ty: &Type) -> Option<Poly> {
        let (Value::Pointer(a), Value::Pointer(b)) = (a, b) else { return None };
        for (a, b) in itertools::iproduct!(a, b) {
            self.trace.compared.push((a.root.clone(), b.root.clone()));
        }
        let ([a], [b]) = (&a[..], &b[..]) else { return None };
        let number = |address: &Address| {
            let base = Poly::atom(Atom::Base(address.root.clone()));
            address.root.is_definite().then(|| &base + &address.offset)
        };
        let size = self.size_of(ty.element()?)?;
        Some(Poly::op(Op::C(BinaryOp::Div), &number(a)? - &number(b)?, size))
    }

    fn update(
        &mut self,
        (target, place): (&'p Expr, &Place),
        op: BinaryOp,
        operand: Value,
        in_type: &Type,
    ) -> (Value, Value) {
        let old = self.read(place, target);
        let widened = self.convert(old.clone(), &target.ty, in_type);
        let result = self.binary(op, widened, operand, in_type, in_type);
        let new = self.convert(result, in_type, &target.ty);
        self.write(place, target, new.clone());
        (old, new)
    }

    fn conditional(&mut self, test: &'p Expr, then: &'p Expr, otherwise: &'p Expr) -> Value {
        if let Some(holds) = self.known_test(test) {
            return self.value(if holds { then } else { otherwise });
        }
        let compared = if let ExprKind::Binary(op, left, right) = &test.kind
            && op.is_comparison()
            && left.ty.is_integer()
        {
            match self.both(test, [left, right]) {
                [Value::Int(left), Value::Int(right)] => Some((*op, left, right)),
                [_, _] => None,
            }
        } else {
            self.value(test);
            None
        };
        let arm =
            |code, outcome| move |this: &mut Self| this.in_arm(test, outcome, |it| it.value(code));
        let (a, b) = self.branch(arm(then, true), arm(otherwise, false));
        if let (Some((op, left, right)), Value::Int(a), Value::Int(b)) = (compared, &a, &b) {
            let op = if (&left, &right) == (a, b) {
                Some(op)
            } else {
                ((&right, &left) == (a, b)).then(|| op.mirrored())
            };
            match op {
                Some(BinaryOp::Lt | BinaryOp::Le) => {
                    return Value::Int(Poly::op(Op::Min, left, right));
                }
                Some(BinaryOp::Gt | BinaryOp::Ge) => {
                    return Value::Int(Poly::op(Op::Max, left, right));
                }
                _ => {}
            }
        }
        self.either(a, b, &then.ty)
    }

    fn convert(&mut self, value: Value, from: &Type, to: &Type) -> Value {
        match (value, from, to) {
            (Value::Int(poly), _, Type::Pointer(_)) if poly.is_zero() => Value::Pointer(Vec::new()),
            (value @ Value::Pointer(_), _, Type::Pointer(_)) => value,
            (value @ Value::Copy(_), _, Type::Record(_)) => value,
            (Value::Int(poly), Type::Bool, Type::Int(_)) => Value::Int(poly),
            (Value::Int(poly), Type::Int(source), Type::Int(int)) => {
                let widens = int.bytes > source.bytes && (int.signed || !source.signed);
                Value::Int(if widens || int == source { poly } else { self.wrapped(poly, *int) })
            }
            _ => self.any(to),
        }
    }

    fn binary(&mut self, op: BinaryOp, a: Value, b: Value, operand: &Type, result: &Type) -> Value {
        match (op, a, b) {
            _ if matches!(operand.element(), Some(Type::Function(_))) => self.any(result),
            (_, a @ Value::Pointer(_), b @ Value::Pointer(_)) => {
                match self.pointer_difference(&a, &b, operand) {
                    Some(difference) if op == BinaryOp::Sub => Value::Int(difference),
                    Some(_) | None => self.any(result),
                }
            }
            _ if op.is_comparison() || matches!(op, BinaryOp::And | BinaryOp::Or) => {
                self.between(0, 1)
            }
            (BinaryOp::Add, a, Value::Int(b)) => self.advance(a, &b, result),
            (BinaryOp::Sub, a, Value::Int(b)) => self.advance(a, &-&b, result),
            (BinaryOp::Mul, Value::Int(a), Value::Int(b)) => {
                Value::Int(self.computed(&a * &b, result))
            }
            (_, Value::Int(a), Value::Int(b)) => self.nonlinear(op, a, b, result),
            _ => self.any(result),
        }
    }

    fn nonlinear(&mut self, op: BinaryOp, a: Poly, b: Poly, ty: &Type) -> Value {
        let Type::Int(int) = *ty else { return self.any(ty) };
        let mask =
            b.as_constant().filter(|it| it.count_ones() == 1).map(|it| Poly::constant(it - 1));
        let is_bitwise = matches!(op, BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor);
        // C leaves a signed shift that overflows undefined, but one so far is meant to.
        let drops_bits = self.wraps(int) || b.as_constant() >= Some(FAR_SHIFT);
        Value::Int(match mask {
            Some(mask) if op == BinaryOp::Rem && int == IntType::SIZE => {
                return self.nonlinear(BinaryOp::BitAnd, a, mask, ty);
            }
            Some(_) | None if is_bitwise && int == IntType::SIZE => {
                self.wrapped(Poly::op(Op::C(op), a.modulo(int), b.modulo(int)), int)
            }
            Some(_) | None if op == BinaryOp::Shl && drops_bits => {
                let a = if int.bytes == 8 { a.modulo(int) } else { a };
                self.wrapped(Poly::op(Op::C(op), a, b), int)
            }
            Some(_) | None => Poly::op(Op::C(op), a, b),
        })
    }
}

/// Whether a temporary is a struct with the value of another.
fn is_copy(init: &Init, ty: &Type) -> bool {
    matches!((init, ty), (Init::Value(_), Type::Record(_)))
}
