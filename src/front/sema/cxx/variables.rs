//! Variables: parameters, locals and structured bindings.

use std::sync::Arc;

use itertools::Itertools;

use super::functions::scopes_of;
use super::library::Model;
use super::objects::Source;
use super::special::Special;
use crate::front::sema::scope::Binding;
use crate::front::sema::types::{Qualified, unknown};
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::clang::{Cursor, CxxType, Kind, TypeKind};
use crate::ir::*;

#[derive(Clone)]
pub enum Local {
    Var(VarId),
    /// A lambda without an object: the variables that hold its captures.
    Dissolved(Vec<VarId>),
}

impl<'t> Typer<'_, 't> {
    fn qualified_for(&mut self, ty: CxxType<'t>) -> Qualified {
        let is_const = ty.is_reference()
            || ty.is_const() && !has_mutable(ty)
            || ty.innermost().is_const() && ty.innermost().class().is_none();
        Qualified {
            is_const,
            is_volatile: std::iter::successors(Some(ty), |it| it.element())
                .any(CxxType::is_volatile),
            is_reference: ty.is_reference(),
            ..self.type_for(ty).into()
        }
    }

    pub(super) fn new_cxx_var(
        &mut self,
        written: Cursor<'t>,
        ty: CxxType<'t>,
        storage: Storage,
    ) -> VarId {
        let name = Some(written.name()).filter(|it| !it.is_empty() && !it.starts_with('['));
        let declared = self.qualified_for(ty);
        let var = self.new_var(
            name.as_deref().unwrap_or("unnamed").into(),
            &declared,
            storage,
            self.name_span(written),
        );
        let (is_iterator, ends_unseen) =
            (self.model(ty) == Some(Model::Iterator), self.ends_unseen(ty));
        let is_constructed = !self.is_trivial(ty, Special::Default);
        let tokens =
            self.parsed().name_place(&self.unit.tree.unit, written).filter(|_| !self.in_library());
        self.unit.cxx.variable_tokens.extend(tokens.map(|it| it.first as usize));
        let made = self.var_mut(var);
        (made.is_iterator, made.ends_unseen, made.is_constructed) =
            (is_iterator, ends_unseen, is_constructed);
        made.is_thread_local = written.kind() == Kind::Variable && written.is_thread_local();
        made.hidden = name.is_none().then_some(Hidden::Temporary);
        var
    }

    pub(super) fn bind_local(&mut self, written: Cursor<'t>, var: VarId) {
        self.unit.cxx.frame.locals.insert(written.canonical(), Local::Var(var));
        let name = self.program()[var].name.clone();
        self.innermost_scope().names.insert(name, Binding::Var(var));
    }

    pub(super) fn declare_cxx_parameter(
        &mut self,
        of: FunctionId,
        written: Cursor<'t>,
        ty: CxxType<'t>,
        lengths: &mut Vec<Declared>,
    ) -> VarId {
        let var = self.new_cxx_var(written, ty, Storage::Param(of));
        let lowered = self.with_written_lengths(ty, written, written.initializer());
        self.var_mut(var).ty = self.capture_lengths(&lowered, Some(var), 0, lengths);
        self.var_mut(var).is_const |= written.ty().is_const()
            && written.ty().kind() != TypeKind::Array
            && ty.class().is_none();
        // The members of a pack share its name.
        if written.text()[1].windows(3).any(|it| it == b"...") {
            self.var_mut(var).hidden = Some(Hidden::Temporary);
        }
        self.bind_local(written, var);
        var
    }

    /// A type with the expressions that give its variable lengths, which are children of `written`.
    pub(super) fn with_written_lengths(
        &mut self,
        ty: CxxType<'t>,
        written: Cursor<'t>,
        value: Option<Cursor<'t>>,
    ) -> Type {
        let levels = std::iter::successors(Some(ty), |it| it.element()).collect_vec();
        if !levels.iter().any(|it| it.is_variable_length()) {
            return self.type_for(ty);
        }
        // The call of a default constructor stands at the name, before the lengths.
        let value = value.filter(|it| it.neighbours().1 != Some(b'['));
        let is_length = |it: &Cursor| {
            it.neighbours().0 == Some(b'[')
                && value.is_none_or(|value| it.text()[2].len() > value.text()[2].len())
        };
        let lengths = written.operands().into_iter().filter(is_length);
        let mut lengths = lengths
            .sorted_by_key(|it| it.text()[0].len())
            .dedup_by(|a, b| a.text()[0].len() == b.text()[0].len())
            .collect_vec();
        let mut lowered = levels.last().map_or(Type::Void, |&it| self.type_for(it));
        for level in levels.iter().rev().skip(1) {
            let written = if level.kind() == TypeKind::Array { lengths.pop() } else { None };
            lowered = match (level.length(), written) {
                _ if level.kind() != TypeKind::Array => lowered.pointer_to(),
                (Some(value), Some(_)) => {
                    Type::Array(Arc::new(lowered), Length::Fixed { value, spelled: None })
                }
                (None, Some(length)) => {
                    Type::Array(Arc::new(lowered), Length::Variable(Arc::new(self.lowered(length))))
                }
                (_, None) => return unknown("array of variable length"),
            };
        }
        lowered
    }

    pub(super) fn local_variable(&mut self, written: Cursor<'t>, into: &mut Vec<Declared>) {
        if written.has_static_storage() {
            return self.local_static(written, into);
        }
        if self.dissolve_lambda(written, into).is_none() {
            let value = written.initializer();
            self.local_from(written, into, |typer, ty| {
                typer.canonical_constant(written).or_else(|| value.map(|it| typer.source(ty, it)))
            });
        }
    }

    pub(super) fn local_from(
        &mut self,
        written: Cursor<'t>,
        into: &mut Vec<Declared>,
        source: impl FnOnce(&mut Self, CxxType<'t>) -> Option<Source<'t>>,
    ) {
        let ty = written.ty();
        let var = self.new_cxx_var(written, ty, self.local_storage());
        let lowered = self.with_written_lengths(ty, written, written.initializer());
        self.var_mut(var).ty = self.capture_lengths(&lowered, Some(var), 0, into);
        self.bind_local(written, var);
        let mut init = match source(self, ty) {
            Some(Source::Init(init)) => Some(init),
            Some(Source::Default(is_cleared)) if self.is_trivial(ty, Special::Default) => {
                is_cleared.then(|| Init::List(Vec::new()))
            }
            Some(Source::Constructor(_, args, held))
                if held.is_empty() && self.is_scratch_vector(written, &args) =>
            {
                return self.scratch_vector(var, args, into);
            }
            Some(source) => return self.construct_variable(written, var, source, into),
            None => None,
        };
        if let Some(Init::Value(value)) = &init {
            // clang gives `auto` the type that a parameter had before it decayed.
            if lowered.is_array() && value.ty.is_pointer() || matches!(lowered, Type::Function(_)) {
                (self.var_mut(var).ty, self.var_mut(var).is_const) = (value.ty.clone(), false);
            }
            self.note_constant(var, value);
        }
        if let Some(function) = cleanup_of(written) {
            let mut opaque = self.unknown_code("a cleanup attribute", written);
            opaque.vars.push(var);
            opaque.functions.extend(self.functions_named(&function));
            self.var_mut(var).ends_unseen = true;
            let kind = ExprKind::Opaque(Box::new(opaque), Vec::new());
            init = Some(Init::Value(self.node(kind, lowered, unwritten(self.program()[var].span))));
        }
        into.push(Declared { var, init });
        self.bind_parts(written, var, into);
    }

    fn functions_named(&mut self, name: &str) -> Vec<FunctionId> {
        let named = self.parsed().survey().functions.iter().filter(|it| it.name() == name);
        named.map(|&it| self.function_for(it)).collect()
    }

    /// The call that makes the object initialises a hidden variable after it.
    fn construct_variable(
        &mut self,
        written: Cursor<'t>,
        var: VarId,
        source: Source<'t>,
        into: &mut Vec<Declared>,
    ) {
        let (ty, span) = (written.ty(), self.program()[var].span);
        self.var_mut(var).is_const = false;
        let place = self.var_expr(var, unwritten(span));
        let (call, zero) = (self.build(place, ty, source), self.integer(0, span));
        let call =
            if self.open_object(written, var) { call } else { self.without_ending(ty, call) };
        let call = self.sequence(call, zero);
        into.push(Declared { var, init: None });
        self.hidden_var("constructed", call, Hidden::Temporary, into);
        self.bind_parts(written, var, into);
    }

    /// Declares the names of a structured binding, as references into its hidden object.
    fn bind_parts(&mut self, written: Cursor<'t>, whole: VarId, into: &mut Vec<Declared>) {
        if written.kind() != Kind::UnexposedDecl {
            return;
        }
        let (ty, span) = (written.ty().referred(), self.program()[whole].span);
        let names = written
            .children()
            .into_iter()
            .filter(|it| it.kind() == Kind::UnexposedDecl)
            .collect_vec();
        for (at, &name) in names.iter().enumerate() {
            let (object, lowered) =
                (self.variable(whole, unwritten(span)), self.type_for(name.ty().referred()));
            let part = self
                .numbered_part(object.clone(), ty, at, names.len())
                .filter(|it| it.ty == lowered);
            let pointer = lowered.pointer_to();
            let address = match part {
                Some(part) => self.reference_to(part),
                None => {
                    let object = self.reference_to(object);
                    self.unknown_library_call(
                        "this structured binding",
                        None,
                        &[ty],
                        vec![object],
                        pointer.clone(),
                    )
                }
            };
            let declared = Qualified { is_const: true, is_reference: true, ..pointer.into() };
            let var = self.new_var(
                name.name().into(),
                &declared,
                self.local_storage(),
                self.name_span(name),
            );
            self.bind_local(name, var);
            into.push(Declared { var, init: Some(Init::Value(address)) });
        }
    }

    pub(super) fn numbered_part(
        &mut self,
        object: Expr,
        ty: CxxType<'t>,
        at: usize,
        count: usize,
    ) -> Option<Expr> {
        let span = object.span();
        if ty.kind() == TypeKind::Array || self.model(ty) == Some(Model::Array) {
            let array = if object.ty.is_array() { object } else { self.field_of(object, 0) };
            let (first, index) = (self.decay(array), self.integer(at as i128, span));
            return Some(self.index_of(first, index, unwritten(span)));
        }
        let (class, members) = (ty.class()?, ty.fields());
        if self.is_library(class) && class.name() == "tuple" {
            return self.tuple_element(object, class, at);
        }
        let is_plain = if self.is_library(class) {
            class.name() == "pair"
        } else {
            !self.shared.cxx.habits.has_tuple_protocol
        };
        let member = *members.get(at).filter(|_| is_plain && members.len() == count)?;
        Some(self.member_value(object, member))
    }

    /// libstdc++ keeps element `at` in a base `_Head_base<at, ...>`.
    fn tuple_element(&mut self, object: Expr, class: Cursor<'t>, at: usize) -> Option<Expr> {
        let mut pending = vec![class];
        while let Some(next) = pending.pop() {
            if next.ty().spelling().starts_with(&format!("std::_Head_base<{at},")) {
                let member = next.ty().fields().pop()?;
                return Some(self.member_value(object, member));
            }
            pending.extend(self.bases(next).into_iter().flatten());
        }
        None
    }

    pub(super) fn note_constant(&mut self, var: VarId, value: &Expr) {
        if self.program()[var].is_const && value.ty.is_arithmetic() && !self.in_library() {
            self.unit.cxx.constants.push((var, value.clone()));
        }
    }

    /// Where a constant variable stands in a type or a template's argument, clang has used its
    /// value, and so that of the macros in it.
    pub(super) fn rely_on_folded_variables(&mut self) {
        let (tokens, lowered) = (&self.unit.tree.unit.tokens, &self.unit.cxx.variable_tokens);
        let others =
            tokens.iter().enumerate().filter(|it| !lowered.contains(&it.0)).map(|it| &*it.1.text);
        let folded: rustc_hash::FxHashSet<&[u8]> = others.collect();
        let mut needed = Vec::new();
        for (var, value) in std::mem::take(&mut self.unit.cxx.constants).into_iter().rev() {
            let name = self.program()[var].name.rsplit(':').next().unwrap_or_default();
            if folded.contains(name.as_bytes()) || needed.contains(&var) {
                Node::Expr(&value).each_expr(|it| needed.extend(it.as_var()));
                self.rely_on(&value);
            }
        }
    }

    pub(super) fn note_library_typedefs(&mut self) {
        let unit = &self.unit.tree.unit;
        let own = unit.tokens.iter().filter(|it| !unit.library_headers.contains(&it.site.file));
        let used: rustc_hash::FxHashSet<&[u8]> = own.map(|it| &*it.text).collect();
        for &typedef in &self.parsed().survey().library_typedefs {
            if used.contains(typedef.name().as_bytes()) && scopes_of(typedef).is_empty() {
                let ty = self.type_for(typedef.ty());
                self.own_unit().library_types.push((typedef.name().into(), ty));
            }
        }
    }
}

fn has_mutable(ty: CxxType) -> bool {
    let is_mutable = |it: Cursor| it.text()[1].starts_with(b"mutable") || has_mutable(it.ty());
    let has_base =
        |it: Cursor| super::bases::declarations(it).iter().any(|it| it.kind() == Kind::Base);
    ty.innermost()
        .class()
        .is_some_and(|class| has_base(class) || class.ty().fields().into_iter().any(is_mutable))
}

/// The function that a cleanup attribute names.
fn cleanup_of(variable: Cursor) -> Option<String> {
    variable.children().into_iter().filter(|it| it.kind() == Kind::Attribute).find_map(|it| {
        let text = String::from_utf8_lossy(it.text()[1]).into_owned();
        let (name, argument) = text.split_once('(')?;
        name.contains("cleanup").then(|| argument.trim_matches([' ', ')']).to_owned())
    })
}
