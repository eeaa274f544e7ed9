//! Types expressions, making every conversion explicit.

mod atomics;
mod builtins;
mod calls;
mod complex;
mod convert;

mod literals;
mod operators;

pub use literals::signed_integer;
pub use operators::{REPEAT_LIMIT, binary_op};

use super::opaque::describe;
use super::scope::Binding;
use super::types::unknown;
use super::{Typer, unwritten};
use crate::front::syntax::ast;
use crate::ir::*;

impl Typer<'_, '_> {
    /// Types an expression; an array stays an array.
    pub(super) fn expr(&mut self, written: &ast::Expr) -> Expr {
        use ast::ExprKind as Written;
        let extent = self.extent(written.place);
        let expr = match &written.kind {
            Written::Name(name) => self.name(name, extent),
            Written::Number(text) => self.number(text, extent),
            Written::Character(text) => self.character(text, extent),
            Written::Strings(parts) => self.strings(parts, extent),
            Written::Type(_) => self.opaque("a type as an argument", Vec::new(), extent),
            Written::Parenthesised(inner) => Expr { extent, ..self.expr(inner) },
            Written::Block(body) => {
                let body = self.bare_statement(body);
                self.block_expr(body, extent)
            }
            Written::Prefix(symbol, operand) => self.prefix(symbol, operand, extent),
            Written::Postfix(symbol, operand) => self.step(symbol, operand, true, extent),
            Written::Binary(symbol, left, right) => {
                let (left, right) = (self.value(left), self.value(right));
                self.binary(operators::binary_op(symbol), left, right, extent)
            }
            Written::Assign(symbol, target, value) => {
                self.assignment(symbol, target, value, extent)
            }
            Written::Conditional(test, then, otherwise) => {
                self.conditional(test, then.as_deref(), otherwise, extent)
            }
            Written::Comma(left, right) => {
                let (left, right) = (self.value(left), self.value(right));
                let ty = right.ty.clone();
                self.node(ExprKind::Comma(Box::new(left), Box::new(right)), ty, extent)
            }
            Written::Cast(name, value) => self.cast(name, value, extent),
            Written::Compound(name, list) => {
                let mut ty = self.type_name(name).ty;
                let init = self.initializer(&mut ty, list);
                self.node(ExprKind::Compound(Box::new(init)), ty, extent)
            }
            Written::SizeOf(operand) => self.size_of(operand, extent),
            Written::Call(callee, args) => self.call(callee, args, written.place),
            Written::Index(base, index) => self.subscript(base, index, extent),
            Written::Member { base, arrow, field } => {
                let object = self.object(base, *arrow);
                self.member_of(object, field, extent)
            }
        };
        self.named(expr, written.place)
    }

    /// Types an expression whose value is used.
    pub(super) fn value(&mut self, written: &ast::Expr) -> Expr {
        let expr = self.expr(written);
        self.decay(expr)
    }

    pub(super) fn condition(&mut self, written: &ast::Expr) -> Expr {
        let test = self.value(written);
        if test.ty.is_scalar() { test } else { self.convert(test, &Type::Bool) }
    }

    pub(super) fn node(&mut self, kind: ExprKind, ty: Type, extent: Extent) -> Expr {
        Expr { id: self.node_id(), kind, ty, extent }
    }

    fn name(&mut self, name: &Name, extent: Extent) -> Expr {
        let is_undeclared = self.declared(name).is_none();
        let own = if is_undeclared { self.defined_elsewhere(name) } else { None };
        match own.map(Binding::Function).or_else(|| self.lookup(name, extent.span)) {
            Some(Binding::Var(var)) => self.variable(var, extent),
            Some(Binding::Enumerator(enumerator)) => self.enumerator(enumerator, extent),
            Some(Binding::Function(function)) if self.has_plain_address(function) => {
                // What a block declares is out of sight at the end of the unit.
                if is_undeclared && own.is_none() || self.unit.scopes[0].names.contains_key(name) {
                    self.note_address(function, name.clone());
                }
                self.function_expr(function, extent)
            }
            Some(Binding::Function(function)) => self.opaque_overload(function, Vec::new(), extent),
            Some(_) => self.unknown_name(name, extent),
            None => self.predefined(name, extent),
        }
    }

    fn predefined(&mut self, name: &str, extent: Extent) -> Expr {
        match (name, self.function) {
            ("__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__", Some(function)) => {
                self.string(self.program()[function].name.as_bytes().to_vec(), extent)
            }
            _ => self.unknown_name(name, extent),
        }
    }

    pub(in crate::front::sema) fn variable(&mut self, var: VarId, extent: Extent) -> Expr {
        if !self.program()[var].is_reference {
            return self.var_expr(var, extent);
        }
        let pointer = self.var_expr(var, unwritten(extent.span));
        self.deref(pointer, extent)
    }

    pub(super) fn var_expr(&mut self, var: VarId, extent: Extent) -> Expr {
        self.node(ExprKind::Var(var), self.program()[var].ty.clone(), extent)
    }

    pub(in crate::front::sema) fn function_expr(
        &mut self,
        function: FunctionId,
        extent: Extent,
    ) -> Expr {
        let ty = Type::Function(self.program()[function].signature.clone()).pointer_to();
        self.node(ExprKind::Function(function), ty, extent)
    }

    pub(in crate::front::sema) fn block_expr(&mut self, body: Stmt, extent: Extent) -> Expr {
        let mut last = body.as_list().last();
        while let Some(Stmt { kind: StmtKind::Labelled(_, inner), .. }) = last {
            last = Some(inner);
        }
        let ty = match last.map(|last| &last.kind) {
            Some(StmtKind::Expr(value)) => value.ty.clone(),
            Some(StmtKind::Opaque(_)) => unknown("?"),
            _ => Type::Void,
        };
        self.node(ExprKind::Block(Box::new(body)), ty, extent)
    }

    fn cast(&mut self, name: &ast::TypeName, value: &ast::Expr, extent: Extent) -> Expr {
        let (to, value) = (self.type_name(name).ty, self.value(value));
        self.cast_value(value, to, extent)
    }

    pub(in crate::front::sema) fn cast_value(
        &mut self,
        value: Expr,
        to: Type,
        extent: Extent,
    ) -> Expr {
        // The system's handles, such as a null `locale_t`, may be casts of numbers.
        let is_handle = matches!(to, Type::Unknown(_)) && matches!(value.kind, ExprKind::Int(_));
        if to != Type::Void && !is_handle && !(to.is_scalar() && value.ty.is_scalar()) {
            return Expr { extent, ..self.convert(value, &to) };
        }
        self.node(ExprKind::Cast { value: Box::new(value), written: true }, to, extent)
    }

    fn size_of(&mut self, operand: &ast::Expr, extent: Extent) -> Expr {
        let measured = self.type_of(operand);
        self.node(ExprKind::SizeOf(measured.ty), Type::SIZE, extent)
    }

    pub(in crate::front::sema) fn deref(&mut self, pointer: Expr, extent: Extent) -> Expr {
        match pointer.ty.element().cloned() {
            Some(Type::Function(_)) => Expr { extent, ..pointer },
            Some(target) => self.node(ExprKind::Deref(Box::new(pointer)), target, extent),
            None => self.opaque_write(describe("`*`", &[&pointer]), vec![pointer], extent),
        }
    }

    pub(in crate::front::sema) fn address_of(&mut self, place: Expr, extent: Extent) -> Expr {
        if matches!(place.kind, ExprKind::Function(_)) {
            return Expr { extent, ..place };
        }
        if !is_place(&place) {
            return self.opaque_write(describe("`&`", &[&place]), vec![place], extent);
        }
        let ty = place.ty.clone().pointer_to();
        self.node(ExprKind::AddressOf(Box::new(place)), ty, extent)
    }

    fn subscript(&mut self, base: &ast::Expr, index: &ast::Expr, extent: Extent) -> Expr {
        let (base, index) = (self.value(base), self.value(index));
        self.index_of(base, index, extent)
    }

    pub(in crate::front::sema) fn index_of(
        &mut self,
        mut base: Expr,
        mut index: Expr,
        extent: Extent,
    ) -> Expr {
        if index.ty.is_pointer() && base.ty.is_integer() {
            std::mem::swap(&mut base, &mut index);
        }
        let Some(element) = base.ty.element().cloned() else {
            return self.opaque_write(describe("`[]`", &[&base]), vec![base, index], extent);
        };
        if !index.ty.is_integer() {
            index = self.convert(index, &Type::LONG);
        }
        self.node(ExprKind::Index(Box::new(base), Box::new(index)), element, extent)
    }

    /// What stands before `.`, or what the pointer before `->` leads to.
    fn object(&mut self, base: &ast::Expr, arrow: bool) -> Expr {
        let base = self.expr(base);
        if !arrow {
            return base;
        }
        let (implied, pointer) = (unwritten(base.span()), self.decay(base));
        self.deref(pointer, implied)
    }

    pub(in crate::front::sema) fn member_of(
        &mut self,
        base: Expr,
        name: &str,
        extent: Extent,
    ) -> Expr {
        let path = match base.ty {
            Type::Record(record) => self.field_path(record, name),
            _ => None,
        };
        let Some(path) = path else {
            let what = describe(&format!("the member `{name}`"), &[&base]);
            return self.opaque_write(what, vec![base], extent);
        };
        let member = path.into_iter().fold(base, |base, (record, field)| {
            let ty = self.program()[record].fields[field].ty.clone();
            let kind = ExprKind::Member { base: Box::new(base), record, field };
            self.node(kind, ty, unwritten(extent.span))
        });
        Expr { extent, ..member }
    }
}

pub fn is_place(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Member { base, .. } => is_place(base),
        ExprKind::Var(_)
        | ExprKind::Deref(_)
        | ExprKind::Index(..)
        | ExprKind::String(_)
        | ExprKind::Compound(_) => true,
        _ => false,
    }
}
