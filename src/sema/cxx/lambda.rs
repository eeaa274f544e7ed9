//! Turns a lambda into a struct of what it captures and a function that takes its address.
//!
//! The function starts by declaring each captured name anew, so that the body, and any text put
//! into it, can use that name as the source does.

use std::sync::Arc;

use itertools::Itertools;

use super::callable::Callable;
use crate::preprocess::TokenKind;
use crate::sema::ir::*;
use crate::sema::scope::Binding;
use crate::sema::types::{Qualified, unknown};
use crate::sema::{Origin, Typer, unwritten};
use crate::syntax::ast::{self, Attribute, Base, Parameters};

struct Captured {
    name: Name,
    /// The type of its field.
    held: Qualified,
    value: Expr,
}

impl Typer<'_, '_> {
    pub(in crate::sema) fn lambda(&mut self, written: &ast::Lambda, place: ast::Place) -> Expr {
        let extent = self.extent(place);
        let Some(captured) = self.captured(written, place) else {
            return self.opaque_tokens("this lambda", place, unknown("lambda"));
        };
        let mut fields = captured
            .iter()
            .map(|it| (it.name.clone(), Qualified { is_reference: false, ..it.held.clone() }))
            .collect_vec();
        if fields.is_empty() {
            fields.push(("nothing".into(), crate::sema::types::CHAR.into()));
        }
        let closure = self.library_record("closure", &fields, None);
        self.call_operator(closure, written, &captured);
        let values = captured.into_iter().map(|it| Init::Value(it.value));
        let init = Init::List((0..).zip(values).collect());
        self.node(ExprKind::Compound(Box::new(init)), Type::Record(closure), extent)
    }

    /// The explicit captures in their order, then all others that the body may mean.
    fn captured(&mut self, written: &ast::Lambda, place: ast::Place) -> Option<Vec<Captured>> {
        let Parameters::Typed { list, .. } = written.function.declarator.parameters()? else {
            return None;
        };
        let is_generic = list.iter().any(|it| matches!(it.specifiers.base, Base::Deduced));
        if is_generic || self.origin != Origin::Unit || self.function.is_none() {
            return None;
        }
        let mut wanted = written
            .captures
            .iter()
            .filter_map(|it| Some((it.name.clone()?, it.by_reference)))
            .collect_vec();
        if let Some(default) = written.captures.iter().find(|it| it.name.is_none()) {
            let names = self
                .automatic_names(written.function.body.place)
                .into_iter()
                .chain([Name::from("this")]);
            wanted.extend(
                names.filter(|it| self.declared(it).is_some()).map(|it| (it, default.by_reference)),
            );
        }
        let wanted = wanted.into_iter().unique_by(|it| it.0.clone());
        wanted
            .map(|(name, by_reference)| self.capture(name, by_reference, unwritten(place.span)))
            .collect()
    }

    fn automatic_names(&self, body: ast::Place) -> Vec<Name> {
        let tokens = self.unit.tree.unit.tokens[body.tokens()].iter();
        let names = tokens
            .filter(|it| it.kind == TokenKind::Identifier)
            .map(|it| Name::from(String::from_utf8_lossy(&it.text)));
        let is_automatic = |name: &Name| matches!(self.declared(name), Some(&Binding::Var(var)) if self.program()[var].storage.is_automatic());
        names.filter(is_automatic).unique().collect()
    }

    fn capture(&mut self, name: Name, by_reference: bool, implied: Extent) -> Option<Captured> {
        let &Binding::Var(var) = self.declared(&name)? else { return None };
        let place = self.variable(var, implied);
        let qualified = self.qualified(&place);
        if qualified.marks.is_iterator || matches!(place.ty, Type::Array(_, Length::Variable(_))) {
            return None;
        }
        if by_reference && &*name != "this" {
            let held = Qualified { is_reference: true, ..qualified.pointer_to() };
            return Some(Captured { name, held, value: self.address_of(place, implied) });
        }
        let is_plain = !place.ty.is_array()
            && !self.may_be_class(&place.ty)
            && self.program().layout(&place.ty).is_some();
        is_plain.then_some(Captured { name, held: qualified, value: place })
    }

    /// Types the body at once, since its first `return` may decide the type of a call.
    fn call_operator(&mut self, closure: RecordId, written: &ast::Lambda, captured: &[Captured]) {
        let head = &written.function;
        let Some(typed) = self.typed_head(&head.specifiers, &head.declarator) else { return };
        let object = Qualified { is_const: true, ..Type::Record(closure).into() }.pointer_to();
        let space = self.closure_space(closure);
        let mut callable = Callable {
            name: "operator()".into(),
            space,
            position: 0,
            object: Some(object),
            is_local: true,
            ..typed
        };
        let function = self.new_function(&"lambda".into(), callable.signature(), callable.span);
        let is_stated =
            head.declarator.attributes.iter().any(|it| matches!(it, Attribute::Returns(_)));
        let outer =
            (self.function.replace(function), self.unit.cxx.result.take(), self.folds_consts);
        (self.unit.cxx.result, self.folds_consts) =
            (is_stated.then(|| callable.result.clone()), false);
        let definition =
            self.scoped(|typer| typer.lambda_definition(closure, function, written, captured));
        callable.result = self.unit.cxx.result.take().unwrap_or(Type::Void.into());
        (self.function, self.unit.cxx.result, self.folds_consts) = outer;
        let made = self.function_mut(function);
        (made.is_static, made.signature, made.definition) =
            (true, callable.signature(), definition);
        let (name, id) = (
            callable.name.clone(),
            self.new_callable(Callable { function: Some(function), ..callable }),
        );
        self.bind_in(space, &name, Binding::Functions(vec![id]));
    }

    fn lambda_definition(
        &mut self,
        closure: RecordId,
        function: FunctionId,
        written: &ast::Lambda,
        captured: &[Captured],
    ) -> Option<Definition> {
        let head: &Arc<ast::Function> = &written.function;
        let (span, pointer) = (head.declarator.name_place.span, Type::Record(closure).pointer_to());
        self.hide_outer_variables(head.body.place);
        let own = self.new_var("closure".into(), &pointer.into(), Storage::Param(function), span);
        self.var_mut(own).hidden = Some(Hidden::Temporary);
        let declared = captured
            .iter()
            .enumerate()
            .map(|(field, it)| self.declare_captured(own, closure, field, it))
            .collect();
        let mut prologue = vec![self.implied_stmt(StmtKind::Decl(declared), span)];
        if captured.len() > written.captures.iter().filter(|it| it.name.is_some()).count() {
            // The compiler chooses the layout, so no kernel may read it.
            let opaque = Opaque::new("a lambda with a default capture", false);
            prologue.push(self.implied_stmt(StmtKind::Opaque(Box::new(opaque)), span));
        }
        let mut definition = self.scoped(|typer| typer.definition(function, head, |_| prologue))?;
        definition.params.insert(0, own);
        Some(definition)
    }

    /// Without a capture, only a constant's value can be used.
    fn hide_outer_variables(&mut self, body: ast::Place) {
        for name in self.automatic_names(body).into_iter().chain(["this".into()]) {
            let Some(&Binding::Var(var)) = self.declared(&name) else { continue };
            let value = self.unit.const_ints.get(&var).cloned().inspect(|it| self.rely_on(it));
            self.bind(&name, value.map_or(Binding::Unknown, |it| Binding::Value(Box::new(it))));
        }
    }

    fn declare_captured(
        &mut self,
        own: VarId,
        closure: RecordId,
        field: usize,
        captured: &Captured,
    ) -> Declared {
        let implied = unwritten(self.program()[own].span);
        let pointer = self.var_expr(own, implied);
        let object = self.deref(pointer, implied);
        let value = self.field(object, closure, field);
        let declared = Qualified { is_const: true, ..captured.held.clone() };
        let var =
            self.new_var(captured.name.clone(), &declared, self.local_storage(), implied.span);
        self.bind(&captured.name, Binding::Var(var));
        Declared { var, init: Some(Init::Value(value)) }
    }
}
