//! Lists the functions that opaque C++ may call, also those that it does not name.

use itertools::Itertools;

use super::callable::{CONSTRUCTOR, Callable, CallableId, DESTRUCTOR};
use super::{Argument, last_part};
use crate::preprocess::TokenKind;
use crate::sema::Typer;
use crate::sema::ir::*;
use crate::sema::scope::Binding;
use crate::syntax::ast;

/// The names by which the language and its library call a class's functions, operators aside.
const IMPLICIT_NAMES: [&str; 7] = [CONSTRUCTOR, DESTRUCTOR, "begin", "end", "size", "data", "swap"];

/// What one piece of opaque code has been found to reach.
struct Reach<'o> {
    opaque: &'o mut Opaque,
    names: Vec<Name>,
    records: Vec<RecordId>,
}

impl Typer<'_, '_> {
    /// Adds all that any namespace or class means by some names, and all that their types bring.
    pub(in crate::sema) fn expose(&mut self, names: &[Name], types: &[&Type], opaque: &mut Opaque) {
        let vars = opaque.vars.clone();
        let mut reach = Reach { opaque, names: Vec::new(), records: Vec::new() };
        names.iter().for_each(|name| self.expose_name(name, &mut reach));
        let held = vars.iter().map(|&var| self.program()[var].ty.clone()).collect_vec();
        types.iter().copied().chain(&held).for_each(|ty| self.expose_type(ty, &mut reach));
        opaque.functions = opaque.functions.iter().copied().unique().collect();
        opaque.vars = opaque.vars.iter().copied().unique().collect();
    }

    /// Lets an opaque expression use a name.
    pub(in crate::sema) fn mentioning(&mut self, name: &str, mut expr: Expr) -> Expr {
        if let (ExprKind::Opaque(opaque, _), true) = (&mut expr.kind, self.is_cxx()) {
            self.expose(&[last_part(name).into()], &[], opaque);
        }
        expr
    }

    /// Lets an opaque expression make objects of a type.
    pub(in crate::sema) fn exposing(&mut self, ty: &Type, mut expr: Expr) -> Expr {
        if let ExprKind::Opaque(opaque, _) = &mut expr.kind {
            self.expose(&[], &[ty], opaque);
        }
        expr
    }

    fn expose_name(&mut self, name: &Name, reach: &mut Reach) {
        if reach.names.contains(name) {
            return;
        }
        reach.names.push(name.clone());
        let local = self.declared(name).cloned();
        for binding in self.bindings_anywhere(name).into_iter().chain(local) {
            match binding {
                Binding::Var(var) => {
                    reach.opaque.vars.push(var);
                    self.expose_type(&self.program()[var].ty.clone(), reach);
                }
                Binding::Field(_) => self.expose_name(&"this".into(), reach),
                Binding::Functions(set) => {
                    set.into_iter().for_each(|it| self.expose_callable(it, reach))
                }
                Binding::Type(named) => self.expose_type(&named.ty, reach),
                Binding::Template(id) if !self.is_model(self.unit.cxx.templates[id].space) => {
                    self.expose_template(&self.unit.cxx.templates[id].written.clone(), reach)
                }
                _ => {}
            }
        }
    }

    fn expose_callable(&mut self, id: CallableId, reach: &mut Reach) {
        let callable = self.callable(id).clone();
        if self.is_model(callable.space) {
            return;
        }
        if let Some(template) = &callable.template {
            return self.expose_template(template, reach);
        }
        let function = self.function_of(id);
        reach.opaque.functions.extend(self.overloads(function));
        self.expose_type(&callable.result.ty, reach);
        callable.defaults.iter().flatten().for_each(|it| self.expose_tokens(it.place, reach));
    }

    /// An instance that is not known may use all that the template names.
    fn expose_template(&mut self, written: &ast::Template, reach: &mut Reach) {
        for place in self.parts_of_template(written) {
            self.shared.cxx.sealed.insert(place.span);
            self.expose_tokens(place, reach);
        }
        let is_used = |it: &&std::sync::Arc<ast::Template>| {
            let owner = it.head().and_then(|head| head.1.owner.as_ref()?.last());
            owner.is_some_and(|owner| reach.names.contains(&owner.0))
        };
        for member in
            self.unit.cxx.outside_members.iter().filter(is_used).map(|it| it.place).collect_vec()
        {
            self.shared.cxx.sealed.insert(member.span);
            self.expose_tokens(member, reach);
        }
    }

    fn expose_tokens(&mut self, place: ast::Place, reach: &mut Reach) {
        let tokens = self.unit.tree.unit.tokens[place.tokens()].iter();
        for token in tokens.filter(|it| it.kind == TokenKind::Identifier) {
            self.expose_name(&String::from_utf8_lossy(&token.text).into(), reach);
        }
    }

    fn expose_type(&mut self, ty: &Type, reach: &mut Reach) {
        for record in self.records_in(ty, true) {
            if reach.records.contains(&record) {
                continue;
            }
            reach.records.push(record);
            for key in self.unit.cxx.dissolved.get(&record).cloned().unwrap_or_default() {
                self.expose_name(&key, reach);
            }
            let is_implicit = |it: &Callable| {
                it.name.starts_with("operator") || IMPLICIT_NAMES.contains(&&*it.name)
            };
            let space = self.unit.cxx.classes.get(&record).map(|it| it.space);
            let concerns = |it: &Callable| {
                let is_free_template =
                    it.template.is_some() && it.object.is_none() && space.is_some();
                let takes_it = it.object.is_none()
                    && it.params.iter().any(|it| it.referred().ty == Type::Record(record));
                Some(it.space) == space || is_free_template || takes_it && it.function.is_some()
            };
            let implicit =
                self.unit.cxx.callables.iter().positions(|it| is_implicit(it) && concerns(it));
            for id in implicit.collect_vec() {
                self.expose_callable(id, reach);
            }
            if space.is_some() && self.traits(record).has_defaults {
                self.default_places(record)
                    .into_iter()
                    .for_each(|it| self.expose_tokens(it, reach));
            }
        }
    }

    /// The records that a type points to or has as template arguments and, if asked, holds.
    pub(super) fn records_in(&self, ty: &Type, with_members: bool) -> Vec<RecordId> {
        let (mut records, mut pending) = (Vec::new(), vec![ty]);
        while let Some(ty) = pending.pop() {
            pending.extend(ty.element());
            let &Type::Record(record) = ty else { continue };
            if !records.contains(&record) {
                records.push(record);
                let fields = self.program()[record].fields.iter().filter(|_| with_members);
                let arguments =
                    self.shared.cxx.instances.get(&record).into_iter().flat_map(|it| &it.1);
                pending.extend(
                    fields
                        .map(|it| &it.ty)
                        .chain(arguments.filter_map(Argument::as_type).map(|it| &it.ty)),
                );
            }
        }
        records
    }
}
