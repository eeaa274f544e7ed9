//! Deduces a function template's arguments from those of a call.

use rustc_hash::FxHashMap;

use super::Argument;
use super::callable::{Callable, CallableId};
use super::overload::Choice;
use crate::sema::Typer;
use crate::sema::ir::*;
use crate::sema::types::Qualified;
use crate::syntax::ast::{self, Base, Derived, Parameters};

/// The template arguments found so far.
type Deduced = FxHashMap<Name, Option<Argument>>;

impl Typer<'_, '_> {
    /// The instance of a function template that these arguments ask for.
    pub(super) fn deduce(
        &mut self,
        id: CallableId,
        explicit: &[Argument],
        args: &[&Expr],
    ) -> Choice {
        let Callable { template: Some(written), space, .. } = self.callable(id).clone() else {
            return Choice::Unsure;
        };
        let Some(Parameters::Typed { list, variadic }) =
            written.head().and_then(|it| it.1.parameters())
        else {
            return Choice::Unsure;
        };
        let is_void = |it: &&ast::TypeName| {
            matches!(it.specifiers.base, Base::Void) && it.declarator.derived.is_empty()
        };
        let mut omitted = list.iter().filter(|it| !is_void(it)).skip(args.len());
        if args.len() > list.len() && !variadic || omitted.any(|it| it.declarator.init.is_none()) {
            return Choice::None;
        }
        let open = written.parameters.iter().skip(explicit.len());
        let mut deduced: Deduced = open.map(|it| (it.name.clone(), None)).collect();
        for (param, arg) in list.iter().zip(args) {
            match self.match_parameter(param, self.qualified(arg), &mut deduced) {
                Some(true) => {}
                Some(false) => return Choice::None,
                None => return Choice::Unsure,
            }
        }
        let found =
            written.parameters.iter().skip(explicit.len()).map(|it| deduced[&it.name].clone());
        let given = explicit.iter().cloned().map(Some).chain(found).collect();
        self.function_instance(&written, space, given).map_or(Choice::Unsure, Choice::One)
    }

    /// The arguments with which a specialisation may fit. The outer `None` says "not known".
    pub(super) fn deduce_from(
        &mut self,
        written: &ast::Template,
        arguments: &[Argument],
    ) -> Option<Option<Vec<Argument>>> {
        let mut deduced = written.parameters.iter().map(|it| (it.name.clone(), None)).collect();
        if !self.match_all(written.patterns()?, arguments.to_vec(), &mut deduced)? {
            return Some(None);
        }
        written
            .parameters
            .iter()
            .map(|it| deduced[&it.name].clone())
            .collect::<Option<_>>()
            .map(Some)
    }

    /// Whether an argument can fit a parameter as written; `None` if that is not known.
    fn match_parameter(
        &mut self,
        param: &ast::TypeName,
        arg: Qualified,
        deduced: &mut Deduced,
    ) -> Option<bool> {
        if !mentions_any(param, deduced) {
            return Some(true);
        }
        let is_reference =
            matches!(param.declarator.derived.last(), Some(Derived::Reference { .. }));
        self.match_type(param, if is_reference { arg } else { arg.decayed() }, deduced)
    }

    fn match_type(
        &mut self,
        param: &ast::TypeName,
        mut arg: Qualified,
        deduced: &mut Deduced,
    ) -> Option<bool> {
        for step in param.declarator.derived.iter().rev() {
            arg = match (step, &arg.ty) {
                (Derived::Reference { is_rvalue: false }, _) => arg,
                (Derived::Pointer(_), Type::Pointer(_)) if !arg.marks.is_iterator => arg.target(),
                (Derived::Array(_), Type::Pointer(_)) => arg.target(),
                (Derived::Array(Some(length)), &Type::Array(_, Length::Fixed { value, .. })) => {
                    self.rely_on_type(&arg.ty);
                    if !note(length.as_name()?, Argument::Value(value.into()), deduced) {
                        return Some(false);
                    }
                    arg.target()
                }
                (
                    Derived::Pointer(_),
                    Type::Bool | Type::Int(_) | Type::Float(_) | Type::Record(_),
                ) => return Some(false),
                _ => return None,
            };
        }
        arg.is_const &= !param.specifiers.qualifiers.is_const;
        match (&param.specifiers.base, &arg.ty) {
            (_, Type::Unknown(_)) => None,
            (Base::Named(name), _) => {
                Some(note(name, Argument::Type(Qualified { is_reference: false, ..arg }), deduced))
            }
            (Base::Template(path), _) => match path.last()? {
                (name, Some(patterns)) => self.match_instance(name, patterns, &arg.ty, deduced),
                _ => Some(true),
            },
            _ => Some(true),
        }
    }

    fn match_instance(
        &mut self,
        name: &Name,
        patterns: &[ast::Expr],
        ty: &Type,
        deduced: &mut Deduced,
    ) -> Option<bool> {
        let Type::Record(record) = ty else { return Some(false) };
        let instance = self.shared.cxx.instances.get(record).filter(|it| it.0 == *name).cloned();
        let Some((_, arguments)) = instance else {
            return self.program()[*record].layout.map(|_| false);
        };
        self.match_all(patterns, arguments, deduced)
    }

    fn match_all(
        &mut self,
        patterns: &[ast::Expr],
        arguments: Vec<Argument>,
        deduced: &mut Deduced,
    ) -> Option<bool> {
        for (pattern, argument) in patterns.iter().zip(arguments) {
            let fits = match (&pattern.kind, argument) {
                (ast::ExprKind::Type(pattern), Argument::Type(ty)) => {
                    self.match_type(pattern, ty, deduced)?
                }
                (_, value) => pattern.as_name().is_none_or(|name| note(name, value, deduced)),
            };
            if !fits {
                return Some(false);
            }
        }
        Some(true)
    }
}

/// Records the argument for `name` if that is an open parameter; false if it has another already.
fn note(name: &Name, argument: Argument, deduced: &mut Deduced) -> bool {
    deduced
        .get_mut(name)
        .is_none_or(|known| known.get_or_insert(argument.clone()).key() == argument.key())
}

fn mentions_any(ty: &ast::TypeName, deduced: &Deduced) -> bool {
    let has_length = ty
        .declarator
        .derived
        .iter()
        .any(|it| matches!(it, Derived::Array(_) | Derived::Function(_)));
    has_length || names_in(ty).iter().any(|name| deduced.contains_key(name))
}

fn names_in(ty: &ast::TypeName) -> Vec<Name> {
    match &ty.specifiers.base {
        Base::Named(name) => vec![name.clone()],
        Base::Template(path) => {
            path.iter().map(|it| it.0.clone()).chain(argument_names(path)).collect()
        }
        _ => Vec::new(),
    }
}

pub fn argument_names(path: &ast::Path) -> impl Iterator<Item = Name> {
    path.iter().flat_map(|it| it.1.iter().flatten()).flat_map(|it| match &it.kind {
        ast::ExprKind::Type(ty) => names_in(ty),
        _ => it.as_name().into_iter().cloned().collect(),
    })
}
