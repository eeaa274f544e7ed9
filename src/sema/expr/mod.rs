//! Types expressions, making every conversion explicit.

mod builtins;
mod calls;
mod convert;
mod cxx;
mod literals;
mod operators;

pub use cxx::StdNames;
pub use literals::signed_integer;

use super::ir::*;
use super::opaque::describe;
use super::scope::Binding;
use super::{Typer, unwritten};
use crate::syntax::ast;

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
            Written::Binary("<<", ..) if self.is_printing(written) => self.print(written, extent),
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
            Written::Member { base, arrow, field } => self.member(base, *arrow, field, extent),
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
        let is_undeclared_c = !self.is_cxx() && self.declared(name).is_none();
        let own = if is_undeclared_c { self.defined_elsewhere(name) } else { None };
        match own.map(Binding::Function).or_else(|| self.lookup(name, extent.span)) {
            Some(Binding::Var(var)) => self.variable(var, extent),
            Some(Binding::Enumerator(enumerator)) => self.enumerator(enumerator, extent),
            Some(Binding::Function(function)) if self.has_plain_address(function) => {
                self.function_expr(function, extent)
            }
            Some(Binding::Function(function)) => self.opaque_overload(function, Vec::new(), extent),
            Some(Binding::Type(_) | Binding::Unknown) => self.unknown_name(name, extent),
            None => self.predefined(name, extent),
        }
    }

    fn predefined(&mut self, name: &str, extent: Extent) -> Expr {
        match (name, self.function) {
            ("__func__" | "__FUNCTION__", Some(function)) => {
                self.string(self.program()[function].name.as_bytes().to_vec(), extent)
            }
            ("__PRETTY_FUNCTION__", Some(_)) if !self.is_cxx() => {
                self.predefined("__func__", extent)
            }
            ("true" | "false", _) if self.is_cxx() => {
                self.node(ExprKind::Int((name == "true").into()), Type::Bool, extent)
            }
            ("nullptr" | "__null", _) if self.is_cxx() => {
                let zero = self.node(ExprKind::Int(0), Type::INT, extent);
                self.convert(zero, &Type::Void.pointer_to())
            }
            _ => self.unknown_name(name, extent),
        }
    }

    fn variable(&mut self, var: VarId, extent: Extent) -> Expr {
        if self.folds_consts
            && let Some(constant) = self.unit.const_ints.get(&var).cloned()
            && let Some(value) = self.program().constant_int(&constant)
        {
            self.rely_on(&constant);
            return self.node(ExprKind::Int(value), constant.ty, extent);
        }
        if !self.program()[var].is_reference {
            return self.var_expr(var, extent);
        }
        let pointer = self.var_expr(var, unwritten(extent.span));
        self.deref(pointer, extent)
    }

    pub(super) fn var_expr(&mut self, var: VarId, extent: Extent) -> Expr {
        self.node(ExprKind::Var(var), self.program()[var].ty.clone(), extent)
    }

    fn function_expr(&mut self, function: FunctionId, extent: Extent) -> Expr {
        let ty = Type::Function(self.program()[function].signature.clone()).pointer_to();
        self.node(ExprKind::Function(function), ty, extent)
    }

    fn block_expr(&mut self, body: Stmt, extent: Extent) -> Expr {
        let mut last = body.as_list().last();
        while let Some(Stmt { kind: StmtKind::Labelled(_, inner), .. }) = last {
            last = Some(inner);
        }
        let ty = match last.map(|last| &last.kind) {
            Some(StmtKind::Expr(value)) => value.ty.clone(),
            Some(StmtKind::Opaque(_)) => super::types::unknown("?"),
            _ => Type::Void,
        };
        self.node(ExprKind::Block(Box::new(body)), ty, extent)
    }

    fn cast(&mut self, name: &ast::TypeName, value: &ast::Expr, extent: Extent) -> Expr {
        let to = self.type_name(name);
        let value = self.value(value);
        if to.is_reference {
            return self.opaque_write("a cast to a reference".into(), vec![value], extent);
        }
        // The system's handles, such as `MPI_COMM_WORLD`, are casts of numbers.
        let is_handle = matches!(to.ty, Type::Unknown(_))
            && !self.may_be_class(&to.ty)
            && matches!(value.kind, ExprKind::Int(_));
        if to.ty != Type::Void && !is_handle && !(to.ty.is_scalar() && value.ty.is_scalar()) {
            return Expr { extent, ..self.convert(value, &to.ty) };
        }
        self.node(ExprKind::Cast { value: Box::new(value), written: true }, to.ty, extent)
    }

    fn size_of(&mut self, operand: &ast::Expr, extent: Extent) -> Expr {
        let measured = self.type_of(operand);
        let referred = measured.ty.element().filter(|_| measured.is_reference).cloned();
        self.node(ExprKind::SizeOf(referred.unwrap_or(measured.ty)), Type::SIZE, extent)
    }

    fn deref(&mut self, pointer: Expr, extent: Extent) -> Expr {
        match pointer.ty.element().cloned() {
            Some(Type::Function(_)) => Expr { extent, ..pointer },
            Some(target) => self.node(ExprKind::Deref(Box::new(pointer)), target, extent),
            None => self.opaque_write(describe("`*`", &[&pointer]), vec![pointer], extent),
        }
    }

    fn address_of(&mut self, place: Expr, extent: Extent) -> Expr {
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
        let (mut base, mut index) = (self.value(base), self.value(index));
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

    fn member(&mut self, base: &ast::Expr, arrow: bool, name: &str, extent: Extent) -> Expr {
        let mut base = self.expr(base);
        if arrow {
            let (implied, pointer) = (unwritten(base.span()), self.decay(base));
            base = self.deref(pointer, implied);
        }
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

fn is_place(expr: &Expr) -> bool {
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
