//! Declarations of typedefs, variables and functions.

use std::sync::Arc;

use super::scope::Binding;
use super::types::{Qualified, unknown};
use super::{Origin, Typer, unwritten};
use crate::front::preprocess::Token;
use crate::front::syntax::ast::{self, Attribute, Base, Initializer, StorageClass};
use crate::ir::*;

/// One variable of a declaration.
struct Variable<'s> {
    name: &'s Name,
    declared: Qualified,
    specifiers: &'s ast::Specifiers,
    declarator: &'s ast::Declarator,
    /// Its initial value, if that was typed to find its type.
    deduced: Option<Expr>,
}

impl Typer<'_, '_> {
    /// Binds the declared names, and returns the variables that belong to the enclosing block.
    pub(super) fn declaration(&mut self, declaration: &ast::Declaration) -> Vec<Declared> {
        let stands_alone = declaration.declarators.iter().all(|it| it.name.is_none());
        let base = self.base_type(&declaration.specifiers, stands_alone);
        let mut declared = Vec::new();
        for declarator in &declaration.declarators {
            self.declarator(&declaration.specifiers, &base, declarator, &mut declared);
        }
        declared
    }

    pub(super) fn declarator(
        &mut self,
        specifiers: &ast::Specifiers,
        base: &Qualified,
        declarator: &ast::Declarator,
        into: &mut Vec<Declared>,
    ) {
        let Some(name) = &declarator.name else { return };
        let mut declared = self.derive(base, declarator);
        if specifiers.class == StorageClass::Typedef {
            let attributes = specifiers.attributes.iter().chain(&declarator.attributes);
            declared.align = self.alignment(attributes).or(declared.align);
            self.note_library_type(name, &declared.ty, declarator.name_place);
            return self.typedef(name, declared, into);
        }
        if let Type::Function(signature) = &declared.ty {
            self.declare_function(specifiers, declarator, signature);
            return;
        }
        let is_deduced = matches!(specifiers.base, Base::Deduced);
        let mut deduced = None;
        if let (true, Some(Initializer::Expr(value))) = (is_deduced, &declarator.init) {
            let value = self.value(value);
            declared.ty = value.ty.clone();
            deduced = Some(value);
        }
        if cleanup(specifiers, declarator).is_some() {
            declared.ty = unknown(CLEANED_UP);
        }
        let variable = Variable { name, declared, specifiers, declarator, deduced };
        let var = if self.at_file_scope() {
            self.global(variable)
        } else if specifiers.class == StorageClass::Extern {
            let var = self.global(variable);
            into.push(Declared { var, init: None });
            var
        } else {
            self.local(variable, into)
        };
        self.var_mut(var).is_thread_local |= specifiers.is_thread_local;
    }

    /// Another build of a library may give its typedef another meaning.
    fn note_library_type(&mut self, name: &Name, ty: &Type, place: ast::Place) {
        let unit = &self.unit.tree.unit;
        let is_library = |file| unit.library_headers.contains(&file);
        let names_it =
            |token: &Token| *token.text == *name.as_bytes() && !is_library(token.site.file);
        let is_global = self.origin == Origin::Unit && self.at_file_scope();
        if is_global && is_library(place.span.file) && unit.tokens.iter().any(names_it) {
            self.own_unit().library_types.push((name.clone(), ty.clone()));
        }
    }

    fn typedef(&mut self, name: &Name, mut declared: Qualified, into: &mut Vec<Declared>) {
        if let Type::Record(record) = declared.ty {
            self.name_record(record, name);
        }
        if self.function.is_some() {
            declared.ty = self.capture_lengths(&declared.ty, None, 0, into);
        }
        self.bind(name, Binding::Type(declared));
    }

    fn global(&mut self, variable: Variable) -> VarId {
        let Variable { name, ref declared, specifiers, declarator, deduced } = variable;
        let class = specifiers.class;
        let span = self.span(declarator.name_place);
        let var = self.linked_var(name, declared, class == StorageClass::Static, span);
        self.bind(name, Binding::Var(var));
        let defines = class != StorageClass::Extern || declarator.init.is_some();
        let is_ours = defines && self.program()[var].unit == Some(self.unit.id);
        let known = self.var_mut(var);
        let is_incomplete = |ty: &Type| matches!(ty, Type::Array(_, Length::Incomplete));
        if is_incomplete(&known.ty) || is_ours && !is_incomplete(&declared.ty) {
            known.ty = declared.ty.clone();
        }
        known.is_volatile |= declared.is_volatile;
        if is_ours && known.init.is_none() {
            (known.span, known.is_const) = (span, declared.is_const);
            self.var_mut(var).init =
                deduced.map(Init::Value).or_else(|| self.initial_value(var, declarator));
        }
        var
    }

    fn local(&mut self, variable: Variable, into: &mut Vec<Declared>) -> VarId {
        let Variable { name, ref declared, specifiers, declarator, deduced } = variable;
        let is_static = specifiers.class == StorageClass::Static || specifiers.is_thread_local;
        let storage = self.function.filter(|_| is_static).map(Storage::LocalStatic);
        let span = self.span(declarator.name_place);
        let var =
            self.new_var(name.clone(), declared, storage.unwrap_or(self.local_storage()), span);

        self.var_mut(var).ty = self.capture_lengths(&declared.ty, Some(var), 0, into);
        self.var_mut(var).is_register |= specifiers.class == StorageClass::Register;
        self.var_mut(var).register_keyword = register_keyword(specifiers);
        self.bind(name, Binding::Var(var));

        let mut init = deduced.map(Init::Value).or_else(|| self.initial_value(var, declarator));
        if let Some(function) = cleanup(specifiers, declarator) {
            init = Some(Init::Value(self.cleaned_up(var, function, init)));
        }
        if is_static {
            self.var_mut(var).init = init.take();
        }
        into.push(Declared { var, init });
        var
    }

    /// Types a variable's initialiser, which may complete its type.
    fn initial_value(&mut self, var: VarId, declarator: &ast::Declarator) -> Option<Init> {
        let mut ty = self.program()[var].ty.clone();
        let init = self.initializer(&mut ty, declarator.init.as_ref()?);
        self.var_mut(var).ty = ty;
        Some(init)
    }

    /// Makes each variable length in a type read a hidden variable, declared in `into`.
    pub(super) fn capture_lengths(
        &mut self,
        ty: &Type,
        of: Option<VarId>,
        depth: u32,
        into: &mut Vec<Declared>,
    ) -> Type {
        let length = match ty {
            Type::Array(_, Length::Variable(value)) => {
                let hidden = of.map_or(Hidden::Temporary, |of| Hidden::Length { of, depth });
                Some(Length::Variable(Arc::new(self.hidden_length(value, hidden, into))))
            }
            Type::Array(_, length) => Some(length.clone()),
            _ => None,
        };
        let Some(element) = ty.element() else { return ty.clone() };
        let element = Arc::new(self.capture_lengths(element, of, depth + 1, into));
        match length {
            Some(length) => Type::Array(element, length),
            None => Type::Pointer(element),
        }
    }

    fn hidden_length(&mut self, value: &Expr, hidden: Hidden, into: &mut Vec<Declared>) -> Expr {
        // A typedef's length is a lone hidden variable, which each use reads anew.
        let value = Expr { id: self.node_id(), ..value.clone() };
        let value = self.convert(value, &Type::LONG);
        let name = match hidden {
            Hidden::Length { of, depth } => format!("{}_length{depth}", self.program()[of].name),
            Hidden::Temporary | Hidden::Private => "length".to_owned(),
        };
        let extent = unwritten(value.span());
        let var = self.hidden_var(&name, value, hidden, into);
        self.var_expr(var, extent)
    }

    pub(super) fn hidden_var(
        &mut self,
        name: &str,
        value: Expr,
        hidden: Hidden,
        into: &mut Vec<Declared>,
    ) -> VarId {
        let declared = Qualified { is_const: true, ..value.ty.clone().into() };

        let var = self.new_var(name.into(), &declared, self.local_storage(), value.span());
        self.var_mut(var).hidden = Some(hidden);
        into.push(Declared { var, init: Some(Init::Value(value)) });
        var
    }

    /// Binds the names that unread code may declare to variables of which nothing is known.
    pub(super) fn declare_unparsed(&mut self, unparsed: &ast::Unparsed) {
        for name in &unparsed.declares {
            if self.at_file_scope() {
                self.unit.maybe_overloaded.insert(name.clone());
            } else if self.origin == Origin::Unit {
                let declared = unknown("unread declaration").into();
                let var = self.new_var(
                    name.clone(),
                    &declared,
                    self.local_storage(),
                    unparsed.place.span,
                );
                self.bind(name, Binding::Var(var));
            }
        }
    }
}

pub(super) fn register_keyword(specifiers: &ast::Specifiers) -> Option<crate::source::Span> {
    let place = specifiers.class_place.filter(|_| specifiers.class == StorageClass::Register)?;
    let is_spelled = place.opens && place.closes && place.span.range().len() == "register".len();
    is_spelled.then_some(place.span)
}

fn cleanup<'s>(
    specifiers: &'s ast::Specifiers,
    declarator: &'s ast::Declarator,
) -> Option<&'s Name> {
    specifiers.attributes.iter().chain(&declarator.attributes).find_map(|it| match it {
        Attribute::Cleanup(function) => Some(function),
        _ => None,
    })
}
