//! Makes the nodes that C++ implies and does not write.

use crate::front::sema::expr::is_place;
use crate::front::sema::{Typer, unwritten};
use crate::ir::*;
use crate::source::Span;

impl Typer<'_, '_> {
    /// A copy with nodes of its own, if evaluating it again has no effect.
    pub(super) fn duplicate(&mut self, expr: &Expr) -> Option<Expr> {
        use ExprKind::*;
        let is_pure = expr.as_call().is_some_and(|it| self.is_pure_math(it.0));
        let mut copy = |part: &Expr| self.duplicate(part).map(Box::new);
        let kind = match &expr.kind {
            Int(_) | Float { .. } | SizeOf(_) | Var(_) => expr.kind.clone(),
            Named(constant, value) => Named(*constant, copy(value)?),
            Deref(pointer) => Deref(copy(pointer)?),
            AddressOf(place) => AddressOf(copy(place)?),
            Decay(array) => Decay(copy(array)?),
            Index(base, index) => Index(copy(base)?, copy(index)?),
            &Member { ref base, record, field } => Member { base: copy(base)?, record, field },
            &Cast { ref value, written } => Cast { value: copy(value)?, written },
            Unary(op, operand) => Unary(*op, copy(operand)?),
            Conditional(test, then, otherwise) => {
                Conditional(copy(test)?, copy(then)?, copy(otherwise)?)
            }
            Function(_) => expr.kind.clone(),
            Call(callee, args) if is_pure => Call(
                copy(callee)?,
                args.iter().map(|it| copy(it).map(|it| *it)).collect::<Option<_>>()?,
            ),
            Binary(op, left, right) => Binary(*op, copy(left)?, copy(right)?),
            _ => return None,
        };
        Some(self.node(kind, expr.ty.clone(), unwritten(expr.span())))
    }

    /// Another mention of what [`Self::pinned`] or [`Self::repeatable`] gave.
    pub(super) fn again(&mut self, expr: &Expr) -> Expr {
        self.duplicate(expr).unwrap_or_else(|| expr.clone())
    }

    /// The place in a form that nothing can make name another, through a hidden pointer if need be.
    pub(super) fn pinned(&mut self, place: Expr, temporaries: &mut Vec<Declared>) -> Expr {
        if self.is_fixed_place(&place) {
            return place;
        }
        let (implied, address) = (unwritten(place.span()), self.reference_to(place));
        let var = self.hidden_var("object", address, Hidden::Temporary, temporaries);
        let address = self.var_expr(var, implied);
        self.deref(address, implied)
    }

    /// A place or a value that may be mentioned again before anything but itself is changed.
    pub(super) fn repeatable(&mut self, expr: Expr, temporaries: &mut Vec<Declared>) -> Expr {
        if self.duplicate(&expr).is_some() && !is_found_through_its_like(&expr) {
            expr
        } else if is_place(&expr) && !matches!(expr.kind, ExprKind::Compound(_)) {
            self.pinned(expr, temporaries)
        } else {
            self.held(expr, temporaries)
        }
    }

    /// A hidden variable that has this value.
    pub(super) fn held(&mut self, value: Expr, temporaries: &mut Vec<Declared>) -> Expr {
        let (implied, value) = (unwritten(value.span()), self.decay(value));
        let var = self.hidden_var("value", value, Hidden::Temporary, temporaries);
        self.var_mut(var).is_const = self.program()[var].ty.is_scalar();
        self.var_expr(var, implied)
    }

    fn is_fixed_place(&self, place: &Expr) -> bool {
        match &place.kind {
            ExprKind::Var(_) => true,
            ExprKind::Member { base, .. } => self.is_fixed_place(base),
            ExprKind::Deref(pointer) => {
                pointer.as_var().is_some_and(|it| self.program()[it].is_const)
            }
            _ => false,
        }
    }

    /// The value of a reference that is bound to `target`.
    pub(super) fn reference_to(&mut self, target: Expr) -> Expr {
        let (implied, pointer) = (unwritten(target.span()), target.ty.clone().pointer_to());
        if let Some(place) = designated(&target).and_then(|it| self.duplicate(it)) {
            let address = self.reference_to(place);
            return self.sequence(target, address);
        }
        match target.kind {
            ExprKind::Deref(pointer) => *pointer,
            ExprKind::Function(_) => target,
            ExprKind::Conditional(test, then, otherwise)
                if is_lvalue(&then) && is_lvalue(&otherwise) =>
            {
                let [then, otherwise] =
                    [then, otherwise].map(|it| Box::new(self.reference_to(*it)));
                self.node(ExprKind::Conditional(test, then, otherwise), pointer, implied)
            }
            ExprKind::Comma(first, last) if is_lvalue(&last) => {
                let address = self.reference_to(*last);
                self.sequence(*first, address)
            }
            ExprKind::Opaque(opaque, operands) => {
                self.node(ExprKind::Opaque(opaque, operands), pointer, implied)
            }
            _ if designated(&target).is_some() => {
                let unknown =
                    self.opaque_write("what this refers to".into(), vec![target], implied);
                self.incomplete(Expr { ty: pointer, ..unknown })
            }
            _ => {
                let place = if is_place(&target) { target } else { self.materialised(target) };
                self.address_of(place, implied)
            }
        }
    }

    /// An array in a value that a call gave lies in a temporary, to which a reference may be bound.
    pub(super) fn with_lasting_array(&mut self, pointer: Expr) -> Expr {
        match pointer.kind {
            ExprKind::Decay(array) if matches!(array.kind, ExprKind::Member { .. }) => {
                let kind = ExprKind::Decay(Box::new(self.in_temporary(*array)));
                Expr { kind, ..pointer }
            }
            _ => pointer,
        }
    }

    fn in_temporary(&mut self, value: Expr) -> Expr {
        match value.kind {
            ExprKind::Member { base, record, field } => {
                let base = Box::new(self.in_temporary(*base));
                Expr { kind: ExprKind::Member { base, record, field }, ..value }
            }
            ExprKind::Call(..) => self.materialised(value),
            _ => value,
        }
    }

    /// The place that an lvalue of any form names, or else a temporary with the value.
    pub(super) fn as_place(&mut self, value: Expr) -> Expr {
        if is_place(&value) {
            return value;
        }
        let (implied, address) = (unwritten(value.span()), self.reference_to(value));
        match address.kind {
            ExprKind::AddressOf(place) => *place,
            _ => self.deref(address, implied),
        }
    }

    pub(super) fn materialised(&mut self, value: Expr) -> Expr {
        let (ty, implied) = (value.ty.clone(), unwritten(value.span()));
        self.node(ExprKind::Compound(Box::new(Init::Value(value))), ty, implied)
    }

    /// A copy of what may be a place.
    pub(super) fn as_value(&mut self, held: Expr) -> Expr {
        let (ty, extent) = (held.ty.clone(), unwritten(held.span()));
        match () {
            () if !is_lvalue(&held) => held,
            () if ty.is_scalar() => {
                self.node(ExprKind::Cast { value: Box::new(held), written: false }, ty, extent)
            }
            () => self.materialised(held),
        }
    }

    /// What a pointer of any type leads to, taken as a `ty`.
    pub(super) fn target_as(&mut self, pointer: Expr, ty: Type) -> Expr {
        let (implied, pointer) =
            (unwritten(pointer.span()), self.assigned(pointer, &ty.pointer_to()));
        self.deref(pointer, implied)
    }

    pub(super) fn field(&mut self, base: Expr, record: RecordId, field: usize) -> Expr {
        let (ty, implied) =
            (self.program()[record].fields[field].ty.clone(), unwritten(base.span()));
        self.node(ExprKind::Member { base: Box::new(base), record, field }, ty, implied)
    }

    /// A field of a repeatable object.
    pub(super) fn field_again(&mut self, object: &Expr, field: usize) -> Expr {
        let object = self.again(object);
        self.field_of(object, field)
    }

    pub(super) fn field_of(&mut self, object: Expr, field: usize) -> Expr {
        match object.ty {
            Type::Record(record) if field < self.program()[record].fields.len() => {
                self.field(object, record, field)
            }
            _ => self.unknown_use("this object", vec![object], Type::Void.pointer_to()),
        }
    }

    pub(super) fn store(&mut self, target: Expr, value: Expr) -> Expr {
        let (ty, implied) = (target.ty.clone(), unwritten(value.span()));
        if ty.is_array() {
            let size = self.node(ExprKind::SizeOf(ty), Type::SIZE, implied);
            return self.library_call("memcpy", vec![target, value, size], implied.span);
        }
        let value = self.assigned(value, &ty);
        self.node(ExprKind::Assign(Box::new(target), Box::new(value)), ty, implied)
    }

    pub(super) fn sequence(&mut self, first: Expr, last: Expr) -> Expr {
        let (ty, implied) = (last.ty.clone(), unwritten(first.span()));
        self.node(ExprKind::Comma(Box::new(first), Box::new(last)), ty, implied)
    }

    /// `value`, after those of the operands that it has no use for and that may have an effect.
    pub(in crate::front::sema) fn after_effects_of(
        &mut self,
        unused: impl IntoIterator<Item = Expr>,
        value: Expr,
    ) -> Expr {
        unused.into_iter().filter(Expr::may_act).fold(value, |value, operand| {
            let effect = self.convert(operand, &Type::Void);
            self.sequence(effect, value)
        })
    }

    /// Has `hold` evaluate the arguments of a model in the order that the host gives those of a call.
    pub(super) fn in_argument_order(
        &mut self,
        args: Vec<Expr>,
        mut hold: impl FnMut(&mut Self, Expr) -> Expr,
    ) -> Vec<Expr> {
        let order = self.semantics().argument_order.unwrap_or(Evaluation::FirstToLast);
        let order = if args.iter().any(Expr::may_act) { order } else { Evaluation::FirstToLast };
        let mut args = args;
        order.arrange(None, &mut args);
        let mut held: Vec<_> = args.into_iter().map(|it| hold(self, it)).collect();
        order.arrange(None, &mut held);
        held
    }

    /// Some expressions in turn, without a value.
    pub(super) fn steps(&mut self, steps: Vec<Expr>, span: Span) -> Expr {
        let all = steps.into_iter().reduce(|first, last| self.sequence(first, last));
        let all = all.unwrap_or_else(|| self.integer(0, span));
        self.convert(all, &Type::Void)
    }

    pub(super) fn integer(&mut self, value: i128, span: Span) -> Expr {
        self.node(ExprKind::Int(value), Type::INT, unwritten(span))
    }

    pub(super) fn zero(&mut self, ty: &Type, span: Span) -> Expr {
        if ty.is_scalar() || *ty == Type::Void {
            let zero = self.integer(0, span);
            return self.convert(zero, ty);
        }
        self.compound(Vec::new(), ty.clone(), span)
    }

    pub(super) fn compound(&mut self, values: Vec<Expr>, ty: Type, span: Span) -> Expr {
        let list = Init::List((0..).zip(values.into_iter().map(Init::Value)).collect());
        self.value_from(list, ty, span)
    }

    /// A call of one of the functions that describe the library's work.
    pub(super) fn library_call(&mut self, name: &str, args: Vec<Expr>, span: Span) -> Expr {
        let call = self.system_call(name, args, unwritten(span));
        call.unwrap_or_else(|| self.unknown_name(name, unwritten(span)))
    }

    pub(in crate::front::sema) fn direct_call(
        &mut self,
        function: FunctionId,
        args: Vec<Expr>,
        span: Span,
    ) -> Expr {
        let callee = self.function_expr(function, unwritten(span));
        self.call_value(callee, args, unwritten(span))
    }

    pub(in crate::front::sema) fn implied_stmt(&mut self, kind: StmtKind, span: Span) -> Stmt {
        self.stmt(kind, unwritten(span))
    }

    pub(super) fn block_of(&mut self, kinds: Vec<StmtKind>, span: Span) -> Expr {
        let stmts = kinds.into_iter().map(|it| self.implied_stmt(it, span)).collect();
        let body = self.implied_stmt(StmtKind::Block(stmts), span);
        self.block_expr(body, unwritten(span))
    }

    /// A hidden variable without a value.
    pub(in crate::front::sema) fn blank(&mut self, name: &str, ty: Type, span: Span) -> VarId {
        let var = self.new_var(name.into(), &ty.into(), self.local_storage(), span);
        self.var_mut(var).hidden = Some(Hidden::Temporary);
        var
    }

    /// An object that `fill` makes in a hidden variable.
    pub(super) fn filled(
        &mut self,
        ty: Type,
        init: Option<Init>,
        span: Span,
        fill: impl FnOnce(&mut Self, Expr) -> Expr,
    ) -> Expr {
        let var = self.blank("made", ty, span);
        let [place, value] = [(); 2].map(|()| self.var_expr(var, unwritten(span)));
        let (declared, fill) = (vec![Declared { var, init }], fill(self, place));
        self.block_of(
            vec![StmtKind::Decl(declared), StmtKind::Expr(fill), StmtKind::Expr(value)],
            span,
        )
    }

    /// `for (long k = 0; k < count; k++)` around what `body` makes of `k`.
    pub(super) fn counted_loop(
        &mut self,
        count: Expr,
        span: Span,
        body: impl FnOnce(&mut Self, Expr) -> Stmt,
    ) -> For {
        let (implied, mut declared) = (unwritten(span), Vec::new());
        let zero = self.zero(&Type::LONG, span);
        let var = self.hidden_var("k", zero, Hidden::Temporary, &mut declared);
        self.var_mut(var).is_const = false;
        let [tested, stepped, index] = [(); 3].map(|()| self.var_expr(var, implied));
        let count = self.convert(count, &Type::LONG);
        let step = ExprKind::Step { target: Box::new(stepped), by: 1, postfix: true };
        For {
            init: self.implied_stmt(StmtKind::Decl(declared), span),
            test: Some(self.binary(BinaryOp::Lt, tested, count, implied)),
            next: Some(self.node(step, Type::LONG, implied)),
            body: body(self, index),
        }
    }

    /// Does `work` with each of the `count` elements of some arrays.
    pub(super) fn each_element(
        &mut self,
        arrays: Vec<Expr>,
        count: Expr,
        work: impl FnOnce(&mut Self, Vec<Expr>) -> Expr,
    ) -> Expr {
        let (span, mut declared) = (count.span(), Vec::new());
        let firsts: Vec<Expr> = arrays.into_iter().map(|it| self.held(it, &mut declared)).collect();
        let each = self.counted_loop(count, span, |typer, index| {
            let elements = firsts.into_iter().map(|first| {
                let index = typer.again(&index);
                typer.index_of(first, index, unwritten(span))
            });
            let elements = elements.collect();
            let step = work(typer, elements);
            typer.implied_stmt(StmtKind::Expr(step), span)
        });
        self.block_of(vec![StmtKind::Decl(declared), StmtKind::For(Box::new(each))], span)
    }
}

/// Whether a store to an object may change which one is meant, as with `p->next` and `p`.
fn is_found_through_its_like(place: &Expr) -> bool {
    let is_like = |it: &Expr| it.id != place.id && it.ty == place.ty;
    is_place(place) && !place.ty.is_scalar() && Node::Expr(place).any_expr(is_like)
}

/// The target of an assignment or a prefix step, which in C++ is also its result.
fn designated(expr: &Expr) -> Option<&Expr> {
    expr.written_place().filter(|_| !matches!(expr.kind, ExprKind::Step { postfix: true, .. }))
}

/// Whether it names an object that lasts longer than the expression.
pub fn is_lvalue(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Conditional(_, then, otherwise) => is_lvalue(then) && is_lvalue(otherwise),
        ExprKind::Comma(_, last) | ExprKind::Member { base: last, .. } => is_lvalue(last),
        ExprKind::Compound(_) => false,
        _ => is_place(expr) || designated(expr).is_some(),
    }
}
