//! What names mean, and the import of the system's declarations on first use.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::constants::Enumerator;

use super::types::Qualified;
use super::{Origin, Typer};
use crate::front::syntax::{Meaning, system};
use crate::ir::{DeclaredReduction, FunctionId, Name, Type, VarId};
use crate::source::Span;

#[derive(Default)]
pub struct Scope {
    pub names: FxHashMap<Name, Binding>,
    pub tags: FxHashMap<Name, Type>,
    pub reductions: Vec<(Type, Arc<DeclaredReduction>)>,
}

#[derive(Clone)]
pub enum Binding {
    Var(VarId),
    Function(FunctionId),
    Type(Qualified),
    Enumerator(Enumerator),
    /// A prototype's parameter, or an enumerator whose value is not known.
    Unknown,
}

impl Typer<'_, '_> {
    pub(super) fn bind(&mut self, name: &Name, binding: Binding) {
        let is_object = matches!(binding, Binding::Var(_));
        let is_users = !matches!(self.origin, Origin::System(_));
        if self.function.is_some() && !self.at_file_scope() && !is_object && is_users {
            self.own_unit().block_names.insert(name.clone());
        }
        self.innermost_scope().names.insert(name.clone(), binding);
    }

    pub(super) fn innermost_scope(&mut self) -> &mut Scope {
        let last = self.unit.scopes.len() - 1;
        &mut self.unit.scopes[last]
    }

    pub(super) fn at_file_scope(&self) -> bool {
        self.unit.scopes.len() == 1
    }

    pub(super) fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.unit.scopes.push(Scope::default());
        let outcome = work(self);
        self.unit.scopes.pop();
        outcome
    }

    /// What the user's own declarations make of a name.
    pub(super) fn declared(&self, name: &str) -> Option<&Binding> {
        self.unit.scopes.iter().rev().find_map(|scope| scope.names.get(name))
    }

    pub(super) fn lookup(&mut self, name: &str, at: Span) -> Option<Binding> {
        self.declared(name).cloned().or_else(|| self.import(name, at))
    }

    pub(super) fn meaning(&self, name: &str) -> Option<Meaning> {
        match self.declared(name) {
            Some(Binding::Type(_)) => Some(Meaning::Type),
            Some(_) => Some(Meaning::Local),
            None => system::meaning(name),
        }
    }

    /// What the system's headers make of a name.
    pub(super) fn import(&mut self, name: &str, at: Span) -> Option<Binding> {
        let (declared, defined) = (system::find(name), system::definition(name));
        (declared.is_some() || defined.is_some()).then_some(())?;
        self.in_system(at, |typer| {
            if typer.declared(name).is_none() {
                if let Some((declaration, declarator)) = declared {
                    let base = typer.base_type(&declaration.specifiers, false);
                    typer.declarator(&declaration.specifiers, &base, declarator, &mut Vec::new());
                }
                defined.inspect(|written| typer.stand_in(written));
                system::companions(name).iter().for_each(|other| drop(typer.import(other, at)));
            }
            let mut binding = typer.declared(name).cloned();
            if let Some(Binding::Type(ty)) = &mut binding {
                ty.mpi_handle_bytes = system::mpi_handle_bytes(name);
            }
            binding
        })
    }

    /// The type, for which a kernel needs all of its arithmetic.
    pub(super) fn long_double(&mut self) -> Type {
        if self.program().stand_in_named("__omp2gpu_ld_make").is_none() {
            let at = self.unit_start();
            system::long_double_functions()
                .into_iter()
                .for_each(|name| drop(self.import(name, at)));
        }
        Type::LONG_DOUBLE
    }

    pub(super) fn import_tag(&mut self, tag: &str, at: Span) -> Option<Type> {
        let record = system::find_tag(tag)?;
        Some(self.in_system(at, |typer| {
            let known = typer.unit.scopes[0].tags.get(tag).cloned();
            known.unwrap_or_else(|| typer.record_type(record, false))
        }))
    }

    /// Does some work with the system's file scope as the only scope.
    fn in_system<T>(&mut self, at: Span, work: impl FnOnce(&mut Self) -> T) -> T {
        let saved = (self.origin, self.function, self.in_prototype);
        let (ours, system) = match self.origin {
            Origin::System(_) => (self.unit.scopes.split_off(1), None),
            _ => {
                let system = std::mem::take(&mut self.shared.system);
                (Vec::new(), Some(std::mem::replace(&mut self.unit.scopes, system)))
            }
        };
        (self.origin, self.function, self.in_prototype) = (Origin::System(at), None, false);
        let outcome = work(self);
        (self.origin, self.function, self.in_prototype) = saved;
        match system {
            Some(users) => self.shared.system = std::mem::replace(&mut self.unit.scopes, users),
            None => self.unit.scopes.extend(ours),
        }
        outcome
    }
}
