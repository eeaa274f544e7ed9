//! Lowers expressions. Conversions that every dialect makes as C does stay implicit.

use super::opaque::shifted_by_complement;
use super::{Lowered, Lowerer, Symbol};
use crate::diagnostic::codes::loops as codes;
use crate::ir::{self as sema, BinaryOp, ExprKind, FloatType, IntType, Node, Number, Type, VarId};
use crate::kernel::checks::refuse;
use crate::kernel::ir::{Expr, Init, Radix, Space, Stmt, Ty, prelude};
use crate::kernel::memory::Own;
use crate::kernel::ordering;
use crate::kernel::roles::Role;

impl Lowerer<'_, '_> {
    pub fn expr(&mut self, expr: &sema::Expr) -> Lowered<Expr> {
        if let Some(substitute) = self.substitutes.get(&expr.id) {
            return Ok(substitute.clone());
        }
        if let Some(place) = self.mapping.kernel.redirects.get(&expr.id) {
            return self.expr(place);
        }
        if let Some(at) = self.memory.hoists.nodes.get(&expr.id) {
            return Ok(self.use_symbol(Symbol::HoistedLoad(*at)));
        }
        if self.nest.is_given(expr.id) {
            return Ok(self.use_symbol(Symbol::Given(expr.id)));
        }
        if let Some(Some(Node::Expr(taken))) = self.program.taken_branch(Node::Expr(expr)) {
            return self.typed(taken);
        }
        if !expr.ty.is_array() && !expr.ty.is_pointer() {
            self.ty(&expr.ty, Space::Global, expr.span())?;
        }
        let lowered = self.in_order(expr)?;
        let is_row = self.is_interleaved_element(expr);
        let lowered = if is_row { lowered.at(Expr::int(0)) } else { lowered };
        Ok(self.timed(expr, lowered))
    }

    /// Operands whose order shows are evaluated one by one, as the host's compiler does it.
    fn in_order(&mut self, expr: &sema::Expr) -> Lowered<Expr> {
        let (stmts, value) = self.after_operands(expr, |this| this.operation(expr))?;
        Ok(if stmts.is_empty() {
            value
        } else {
            Expr::Block([stmts, vec![Stmt::Expr(value)]].concat())
        })
    }

    /// Gives those operands to variables, which `lower` then finds in their place.
    pub(super) fn after_operands<T>(
        &mut self,
        expr: &sema::Expr,
        lower: impl FnOnce(&mut Self) -> Lowered<T>,
    ) -> Lowered<(Vec<Stmt>, T)> {
        let turns = ordering::sequence(self.nest, self.memory.trace, expr).unwrap_or_default();
        let mut stmts = Vec::new();
        for operand in &turns {
            let (name, value) = (self.fresh("operand"), self.expr(operand)?);
            let ty = self.ty(&operand.ty, self.space_of(operand), operand.span())?;
            stmts.push(Stmt::declare(&name, ty, Some(value)));
            self.substitutes.insert(operand.id, Expr::Name(name));
        }
        let lowered = lower(self)?;
        self.substitutes.retain(|node, _| turns.iter().all(|operand| operand.id != *node));
        Ok((stmts, lowered))
    }

    /// OpenCL C takes no floating-point number for a truth value.
    fn condition(&mut self, test: &sema::Expr) -> Lowered<Expr> {
        if test.ty == Type::LONG_DOUBLE {
            let value = self.expr(test)?;
            return self.long_double_conversion(value, &test.ty, &Type::Bool);
        }
        if matches!(test.ty, Type::Float(_)) {
            return Ok(self.typed(test)?.op(BinaryOp::Ne, Expr::int(0)));
        }
        self.narrowed(test)
    }

    fn operation(&mut self, expr: &sema::Expr) -> Lowered<Expr> {
        if let Some(soft) = self.long_double_operation(expr)? {
            return Ok(soft);
        }
        if let Some(wrapping) = self.wrapping_operation(expr)? {
            return Ok(wrapping);
        }
        if let Some(on_bits) = self.bit_field_operation(expr)? {
            return Ok(on_bits);
        }
        let boxed = Box::new;
        Ok(match &expr.kind {
            ExprKind::Int(value) => self.int_literal(*value, expr),
            ExprKind::Float { value, digits } => float_literal(*value, Some(digits), &expr.ty),
            ExprKind::String(bytes) => {
                // In C++ a literal's `char` is not the `signed char` of the pointers that take it.
                let character = self.ty(expr.ty.innermost(), Space::Constant, expr.span())?;
                let text = Expr::String(bytes[..bytes.len().saturating_sub(1)].to_vec());
                text.cast(character.pointer_in(Space::Constant))
            }
            ExprKind::Named(id, inner) => self.named(*id, expr, inner)?,
            ExprKind::SizeOf(ty) => self.size_of(ty, expr.span())?,
            ExprKind::Var(var) => self.variable(*var)?,
            ExprKind::Deref(pointer) => self.expr(pointer)?.deref(),
            ExprKind::Index(pointer, index) => index_of(self.expr(pointer)?, self.narrowed(index)?),
            ExprKind::Member { base, record, field } => {
                let (base, name) = (self.expr(base)?, self.field_name(*record, *field));
                if expr.ty.is_array() {
                    Expr::Member(boxed(base), name)
                } else {
                    member_of(base, name)
                }
            }
            ExprKind::Compound(init) if !expr.ty.is_array() => {
                let ty = self.ty(&expr.ty, Space::Global, expr.span())?;
                match self.init(init, &expr.ty, expr.span())? {
                    Init::Value(value) => value.cast(ty),
                    list => Expr::Compound(ty, Box::new(list)),
                }
            }
            ExprKind::AddressOf(place) => self.address(place, false)?,
            ExprKind::Decay(array) => self.address(array, true)?,
            ExprKind::Cast { value, written } => self.cast(value, expr, *written)?,
            ExprKind::Unary(op @ sema::UnaryOp::Not, test) => {
                Expr::Unary(*op, boxed(self.condition(test)?))
            }
            ExprKind::Unary(op, operand) => {
                Expr::Unary(*op, boxed(self.operand(operand, operand)?))
            }
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right)?,
            ExprKind::Assign(target, value) => self.expr(target)?.assign(None, self.expr(value)?),
            ExprKind::Update { op, target, value, .. } => {
                let is_apart =
                    target.ty.is_pointer() || matches!(op, BinaryOp::Shl | BinaryOp::Shr);
                let operand =
                    if is_apart { self.narrowed(value)? } else { self.operand(value, target)? };
                self.update(target, *op, operand)?
            }
            ExprKind::Step { target, by, postfix } => self.step(target, *by, *postfix)?,
            ExprKind::Conditional(test, then, otherwise) => {
                self.check_same_space(then, otherwise)?;
                self.condition(test)?.choose(self.arm(then, otherwise)?, self.arm(otherwise, then)?)
            }
            ExprKind::Comma(first, second) => {
                Expr::Comma(boxed(self.expr(first)?), boxed(self.expr(second)?))
            }
            ExprKind::Call(_, args) => self.call(expr, args)?,
            ExprKind::Block(body) => self.statement_value(body, &expr.ty)?,
            ExprKind::Function(id) => {
                let name = &self.program[*id].name;
                let message =
                    format!("the address of `{name}` cannot be spelled outside its scope");
                let refusal = || refuse(&codes::INDIRECT_CALL, expr.span(), message);
                self.variable(self.program.address_in(expr).ok_or_else(refusal)?)?
            }
            ExprKind::Compound(_) | ExprKind::Opaque(..) => {
                return Err(unsupported(expr, "this compound literal"));
            }
        })
    }

    /// The statement around it tests whether the thread has stopped, so the value can stay last.
    fn statement_value(&mut self, body: &sema::Stmt, ty: &Type) -> Lowered<Expr> {
        let mut stmts = self.block(body)?;
        stmts.pop_if(|last| *ty != Type::Void && matches!(last, Stmt::If(..)));
        Ok(Expr::Block(stmts))
    }

    /// An expression with its last conversion spelled out, for places where its type matters.
    pub fn typed(&mut self, expr: &sema::Expr) -> Lowered<Expr> {
        let lowered = self.expr(expr)?;
        if !expr.ty.is_arithmetic()
            || expr.ty == Type::LONG_DOUBLE
            || (expr.without_implicit_casts().ty == expr.ty && !is_truth(&lowered))
        {
            return Ok(lowered);
        }
        Ok(match (&lowered, self.program.constant_value(expr)) {
            (Expr::Int(..) | Expr::Float { .. }, Some(value)) => number(value, &expr.ty),
            _ => lowered.cast(self.ty(&expr.ty, Space::Global, expr.span())?),
        })
    }

    /// An operand whose conversion stays implicit only if C makes it beside `other`. A rewrite may
    /// have brought it here from an argument or an assignment, where any conversion is implicit.
    fn operand(&mut self, operand: &sema::Expr, other: &sema::Expr) -> Lowered<Expr> {
        let [own, beside] = [operand, other].map(|it| &it.without_implicit_casts().ty);
        let is_other = own.is_arithmetic()
            && *own != operand.ty
            && sema::common_type(own, beside) != operand.ty;
        if is_other { self.typed(operand) } else { self.expr(operand) }
    }

    /// In C++, both arms of `?:` may have a type that is narrower than `int`.
    fn arm(&mut self, arm: &sema::Expr, other: &sema::Expr) -> Lowered<Expr> {
        let is_small = self.program.size_of(&arm.ty) < Some(4);
        if is_small || !arm.ty.is_arithmetic() {
            self.narrowed(arm)
        } else {
            self.operand(arm, other)
        }
    }

    /// A value whose type matters only if it has lost digits on the way there.
    pub(super) fn narrowed(&mut self, value: &sema::Expr) -> Lowered<Expr> {
        let own = &value.without_implicit_casts().ty;
        let narrows = self.program.size_of(own) > self.program.size_of(&value.ty)
            && own.is_integer() == value.ty.is_integer();
        let is_cut = value.ty.is_integer() && !own.is_integer();
        let is_lost = (narrows || is_cut) && value.ty != Type::Bool;
        if is_lost { self.typed(value) } else { self.expr(value) }
    }

    fn int_literal(&self, value: i128, expr: &sema::Expr) -> Expr {
        let file = self.nest.sources.file(expr.span().file);
        let radix = match file.bytes.get(expr.span().range()) {
            Some([b'\'', ..]) if (0..128).contains(&value) => Radix::Character,
            Some([b'0', b'x' | b'X', ..]) if value >= 0 => Radix::Hex,
            _ => Radix::Decimal,
        };
        Expr::Int(value, if let Type::Int(int) = expr.ty { int } else { IntType::INT }, radix)
    }

    fn named(
        &mut self,
        id: sema::ConstantId,
        expr: &sema::Expr,
        inner: &sema::Expr,
    ) -> Lowered<Expr> {
        let Some(value) = self.program.constant_value(expr) else { return self.expr(inner) };
        self.rely_on(expr);
        if self.program[id].tunable && !self.pins_constants {
            return Ok(self.use_symbol(Symbol::Constant(id)));
        }
        Ok(Expr::Name(self.builder.constant(&self.program[id].name, number(value, &expr.ty))))
    }

    pub fn variable(&mut self, var: VarId) -> Lowered<Expr> {
        if let Some(added) = self.added_variable(var)? {
            return Ok(added);
        }
        let pointer = match self.roles.role(var) {
            _ if self.is_scratch(var) => self.use_symbol(Symbol::Scratch(Own::Var(var))),
            Some(Role::Table) => return self.table(var),
            Some(Role::Memory) => self.use_symbol(Symbol::Var(var)),
            Some(_) => return Ok(self.use_symbol(Symbol::Var(var))),
            None if self.program[var].storage.is_automatic() => {
                return Ok(Expr::Name(self.local_name(var)));
            }
            None => {
                let message = format!("`{}` belongs to the host", self.nest.name(var));
                return Err(refuse(&codes::HOST_LIBRARY, self.nest.site.pragma(), message));
            }
        };
        Ok(if self.program[var].ty.is_array() { pointer } else { pointer.deref() })
    }

    /// The address of a place or, if it `decays`, of its first element.
    pub(super) fn address(&mut self, place: &sema::Expr, decays: bool) -> Lowered<Expr> {
        let is_flat = self.is_flat(&place.ty);
        Ok(match &place.kind {
            ExprKind::Compound(init) => self.literal_address(place, init, decays)?,
            _ if super::bit_fields::is_bit_field(self.program, place) => {
                return Err(unsupported(place, "an atomic operation on a bit-field"));
            }
            ExprKind::Member { .. } if is_in_literal(place) => {
                let member = self.part_of_literal(place)?;
                if decays { member } else { member.address() }
            }
            ExprKind::Call(..) => {
                return Err(unsupported(place, "the address of a temporary"));
            }
            &ExprKind::Var(var)
                if place.ty.is_pointer()
                    && self.var_space(var).is_some_and(|it| it != Space::Global) =>
            {
                return Err(unsupported(
                    place,
                    "the address of a pointer to a thread's own memory",
                ));
            }
            ExprKind::Deref(pointer) if is_flat => self.expr(pointer)?,
            ExprKind::Index(pointer, index) if is_flat => {
                let (base, count) = (self.expr(pointer)?, self.expr(index)?);
                offset_by(base, self.scaled(count, &pointer.ty, place)?)
            }
            _ if decays || is_flat => self.expr(place)?,
            _ if self.is_interleaved_element(place) => self.in_order(place)?.address(),
            ExprKind::Var(_) if place.ty.is_array() => {
                let ty =
                    self.ty(&place.ty.clone().pointer_to(), self.place_space(place), place.span())?;
                self.expr(place)?.cast(ty)
            }
            ExprKind::Int(_)
            | ExprKind::Float { .. }
            | ExprKind::String(_)
            | ExprKind::Named(..)
            | ExprKind::SizeOf(_)
            | ExprKind::Var(_)
            | ExprKind::Function(_)
            | ExprKind::Deref(_)
            | ExprKind::Index(..)
            | ExprKind::Member { .. }
            | ExprKind::AddressOf(_)
            | ExprKind::Decay(_)
            | ExprKind::Cast { .. }
            | ExprKind::Unary(..)
            | ExprKind::Binary(..)
            | ExprKind::Assign(..)
            | ExprKind::Update { .. }
            | ExprKind::Step { .. }
            | ExprKind::Conditional(..)
            | ExprKind::Comma(..)
            | ExprKind::Block(_)
            | ExprKind::Opaque(..) => self.expr(place)?.address(),
        })
    }

    /// A member of a compound literal or a temporary, which gets a variable so that it lasts.
    fn part_of_literal(&mut self, place: &sema::Expr) -> Lowered<Expr> {
        let ExprKind::Member { base, record, field } = &place.kind else {
            return Ok(self.address(place, false)?.deref());
        };
        Ok(Expr::Member(Box::new(self.part_of_literal(base)?), self.field_name(*record, *field)))
    }

    /// A count of what a pointer of type `ty` points to, in the units that it moves by on the device.
    pub(super) fn scaled(&mut self, count: Expr, ty: &Type, at: &sema::Expr) -> Lowered<Expr> {
        let Some(target) = ty.element() else { return Ok(count) };
        if *target == Type::Void || self.problem(target).is_some() {
            self.ty(target, Space::Global, at.span())?;
            return Err(unsupported(at, "arithmetic on a `void *`"));
        }
        Ok(self
            .stride(target)?
            .into_iter()
            .fold(count, |count, stride| count.cast(Ty::LONG).times(stride)))
    }

    /// `a - b`, in elements if they are pointers of type `ty`.
    pub(super) fn difference(&mut self, a: Expr, b: Expr, ty: &Type) -> Lowered<Expr> {
        let stride = ty.element().map(|target| self.stride(target)).transpose()?.flatten();
        Ok(stride
            .into_iter()
            .fold(a.op(BinaryOp::Sub, b), |units, stride| units.op(BinaryOp::Div, stride)))
    }

    fn cast(&mut self, value: &sema::Expr, whole: &sema::Expr, written: bool) -> Lowered<Expr> {
        let space = self.space_of(whole);
        match (&value.ty, &whole.ty) {
            (_, Type::Pointer(_)) if is_null(value) => Ok(Expr::int(0)),
            (from, to) if from == to => self.typed(value),
            (_, Type::Bool) => {
                let lowered = self.typed(value)?;
                Ok(
                    if let Expr::Cast(_, truth) = &lowered
                        && is_truth(truth)
                    {
                        (**truth).clone()
                    } else {
                        lowered.op(BinaryOp::Ne, Expr::int(0))
                    },
                )
            }
            (Type::Pointer(_), Type::Int(_)) | (Type::Int(_), Type::Pointer(_)) => Err(refuse(
                &codes::POINTERS,
                whole.span(),
                "an address has another value on the device",
            )),
            (from, to) => {
                let (lowered, ty) = (self.typed(value)?, self.ty(to, space, whole.span())?);
                let is_needed = if to.is_pointer() {
                    self.check_interleaved_cast(whole)?;
                    self.ty(from, space, whole.span())? != ty
                } else {
                    written
                };
                Ok(if is_needed { lowered.cast(ty) } else { lowered })
            }
        }
    }

    fn binary(&mut self, op: BinaryOp, left: &sema::Expr, right: &sema::Expr) -> Lowered<Expr> {
        if matches!(op, BinaryOp::And | BinaryOp::Or) {
            if self.program.fixed_truth(left) == Some(op == BinaryOp::Or) {
                return Ok(Expr::int((op == BinaryOp::Or).into()));
            }
            return Ok(self.condition(left)?.op(op, self.condition(right)?));
        }
        let (a, b) = match op {
            _ if left.ty.is_pointer() => (self.expr(left)?, self.narrowed(right)?),
            BinaryOp::Shl | BinaryOp::Shr => (self.operand(left, left)?, self.narrowed(right)?),
            _ => (self.operand(left, right)?, self.operand(right, left)?),
        };
        let (a, b) = match left.ty.is_integer() {
            true => (self.shielded(op, [left, right], a), self.shielded(op, [right, left], b)),
            false => (a, b),
        };
        if let (BinaryOp::Div, Some(x)) = (op, self.inverse_root(left, &b)) {
            return Ok(Expr::Call(prelude::INVERSE_ROOT.into(), vec![x.clone()]));
        }
        match (op, left.ty.is_pointer(), right.ty.is_pointer()) {
            (BinaryOp::Shr, ..) if self.may_be_negation(left) => {
                Ok(shifted_by_complement(a, b, &left.ty))
            }
            (BinaryOp::Rem, ..) if wraps_around(left, &b) => {
                Ok(Expr::Call(prelude::WRAP_AROUND.into(), vec![a, b]))
            }
            (BinaryOp::Add | BinaryOp::Sub, true, false) => {
                Ok(a.op(op, self.scaled(b, &left.ty, left)?))
            }
            (_, true, true) => {
                self.check_same_space(left, right)?;
                if op == BinaryOp::Sub { self.difference(a, b, &left.ty) } else { Ok(a.op(op, b)) }
            }
            _ => Ok(a.op(op, b)),
        }
    }

    /// The `x` of a quotient `1.0f / sqrtf(x)`.
    fn inverse_root<'e>(&self, dividend: &sema::Expr, divisor: &'e Expr) -> Option<&'e Expr> {
        let Expr::Math { name, single: true, args } = divisor else { return None };
        let is_one = matches!(
            dividend.without_implicit_casts().kind,
            ExprKind::Int(1) | ExprKind::Float { value: 1.0, .. }
        );
        args.first()
            .filter(|_| is_one && name == "sqrt" && dividend.ty == Type::Float(FloatType::Float))
    }

    fn check_same_space(&self, a: &sema::Expr, b: &sema::Expr) -> Lowered<()> {
        match (self.known_space(a), self.known_space(b)) {
            (Some(first), Some(second)) if first != second => Err(refuse(
                &codes::POINTERS,
                a.span(),
                "these pointers lead into different kinds of device memory",
            )),
            _ => Ok(()),
        }
    }

    fn update(&mut self, target: &sema::Expr, op: BinaryOp, operand: Expr) -> Lowered<Expr> {
        let place = self.expr(target)?;
        if target.ty != Type::Bool {
            return Ok(place.assign(Some(op), self.scaled(operand, &target.ty, target)?));
        }
        if !crate::analysis::effects::is_pure(self.program, target) {
            return Err(unsupported(target, "this update of a bool"));
        }
        Ok(place.clone().assign(None, place.op(op, operand).op(BinaryOp::Ne, Expr::int(0))))
    }

    fn step(&mut self, target: &sema::Expr, by: i8, postfix: bool) -> Lowered<Expr> {
        let unit = self.scaled(Expr::int(1), &target.ty, target)?;
        let (op, back) =
            if by > 0 { (BinaryOp::Add, BinaryOp::Sub) } else { (BinaryOp::Sub, BinaryOp::Add) };
        match (&target.ty, unit == Expr::int(1)) {
            (Type::Bool, _) if postfix => Err(unsupported(target, "this update of a bool")),
            (Type::Bool, _) | (_, false) => {
                let stepped = self.update(target, op, Expr::int(1))?;
                Ok(if postfix { stepped.op(back, unit) } else { stepped })
            }
            _ => Ok(Expr::Step { target: Box::new(self.expr(target)?), by, postfix }),
        }
    }
}

fn unsupported(at: &sema::Expr, what: &str) -> crate::kernel::Refusal {
    refuse(&codes::UNSUPPORTED, at.span(), format!("{what} is not translated"))
}

fn is_in_literal(place: &sema::Expr) -> bool {
    matches!(&place.kind, ExprKind::Member { base, .. } if is_in_literal(base))
        || matches!(place.kind, ExprKind::Compound(_))
}

fn is_null(expr: &sema::Expr) -> bool {
    let kind = &expr.without_casts().kind;
    if let ExprKind::Named(_, inner) = kind {
        is_null(inner)
    } else {
        matches!(kind, ExprKind::Int(0))
    }
}

/// Whether it is 0 or 1, and a `bool` in C++.
fn is_truth(expr: &Expr) -> bool {
    matches!(expr, Expr::Binary(op, ..) if op.is_comparison())
        || matches!(
            expr,
            Expr::Binary(BinaryOp::And | BinaryOp::Or, ..) | Expr::Unary(sema::UnaryOp::Not, _)
        )
}

/// Folds the offset of a flattened row into the subscript, as people write it.
fn index_of(pointer: Expr, index: Expr) -> Expr {
    let (base, offset) = with_row_offset(pointer, index);
    base.at(offset)
}

fn offset_by(pointer: Expr, more: Expr) -> Expr {
    let (base, offset) = with_row_offset(pointer, more);
    base.plus(offset)
}

fn with_row_offset(pointer: Expr, more: Expr) -> (Expr, Expr) {
    if let Expr::Binary(BinaryOp::Add, base, offset) = &pointer
        && is_row_offset(offset)
    {
        return ((**base).clone(), (**offset).clone().plus(more));
    }
    (pointer, more)
}

/// Whether it is computed in `long`, so that adding to it cannot wrap.
fn is_row_offset(offset: &Expr) -> bool {
    if let Expr::Binary(BinaryOp::Add | BinaryOp::Mul, left, _) = offset {
        return is_row_offset(left);
    }
    matches!(offset, Expr::Cast(ty, _) if *ty == Ty::LONG)
}

pub fn number(value: Number, ty: &Type) -> Expr {
    match (value, ty) {
        (Number::Float(value), _) => float_literal(value, None, ty),
        (Number::Int(value), Type::Int(int)) => Expr::Int(value, *int, Radix::Decimal),
        (Number::Int(value), _) => Expr::int(value),
    }
}

pub fn float_literal(value: f64, digits: Option<&sema::Name>, ty: &Type) -> Expr {
    let single = *ty == Type::Float(FloatType::Float);
    if !value.is_finite() {
        let name = Expr::name(if value.is_nan() { prelude::NAN } else { prelude::INFINITY });
        let size = if single { name } else { name.cast(Ty::Double) };
        return if value < 0.0 { Expr::Unary(sema::UnaryOp::Negate, Box::new(size)) } else { size };
    }
    let shortest = || if single { format!("{:?}", value as f32) } else { format!("{value:?}") };
    Expr::Float {
        digits: digits
            .filter(|digits| !digits.contains('\''))
            .map_or_else(shortest, ToString::to_string),
        single,
    }
}

/// nvcc fails on a member of a statement expression, so the block yields the member itself.
fn member_of(mut base: Expr, name: String) -> Expr {
    if let Expr::Block(stmts) = &mut base
        && let Some(Stmt::Expr(value)) = stmts.last_mut()
    {
        *value = member_of(value.clone(), name);
        return base;
    }
    Expr::Member(Box::new(base), name)
}

/// Whether a remainder looks like `(i + n - 1) % n`, which seldom needs a division.
fn wraps_around(dividend: &sema::Expr, divisor: &Expr) -> bool {
    let is_sum =
        |it: &sema::Expr| matches!(it.kind, ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, ..));
    let is_other = |it: &sema::Expr| {
        !is_sum(it) && !matches!(it.kind, ExprKind::Var(_) | ExprKind::Int(_) | ExprKind::Named(..))
    };
    dividend.ty == Type::INT
        && is_sum(dividend)
        && !sema::Node::Expr(dividend).any_expr(is_other)
        && matches!(divisor, Expr::Name(_))
}
