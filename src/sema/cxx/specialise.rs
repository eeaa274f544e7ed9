//! Chooses the specialisation of a template that takes the place of an instance.

use std::sync::Arc;

use itertools::Itertools;

use super::callable::{Callable, CallableId};
use super::{Argument, SpaceId};
use crate::sema::Typer;
use crate::sema::ir::*;
use crate::sema::scope::Binding;
use crate::syntax::ast::{self, Item};

/// A template that fits, with the arguments for its own parameters.
pub type Fitting = (Arc<ast::Template>, Vec<Argument>);

impl Typer<'_, '_> {
    /// All in the unit that have this name, declared yet or not.
    pub(super) fn written_specialisations(
        &self,
        name: &Name,
    ) -> impl Iterator<Item = &ast::Template> {
        self.unit.tree.items.iter().filter_map(move |item| match item {
            Item::Template(it) if it.is_specialisation() && it.name() == Some(name) => Some(&**it),
            _ => None,
        })
    }

    /// Those of a template of `space`; `None` while some are still to be declared.
    fn specialisations(&self, name: &Name, space: SpaceId) -> Option<Vec<Arc<ast::Template>>> {
        let declared = self.unit.cxx.specialisations.iter();
        let declared = declared.filter(|it| it.written.name() == Some(name));
        let are_all = declared.clone().count() == self.written_specialisations(name).count();
        let own = declared.filter(|it| it.space == space).map(|it| it.written.clone());
        are_all.then(|| own.collect())
    }

    /// The definition of a class template for these arguments, if that is certain.
    pub(super) fn class_definition(
        &mut self,
        primary: &Arc<ast::Template>,
        space: SpaceId,
        arguments: &[Argument],
    ) -> Option<Fitting> {
        let mut fitting = Vec::new();
        for written in self.specialisations(primary.name()?, space)? {
            let Some(own) = self.deduce_from(&written, arguments)? else { continue };
            let inner = self.draft_space(&written, space, own.clone())?.0;
            let patterns = written.patterns()?;
            let listed = self.in_space(inner, |typer| typer.template_arguments(patterns))?;
            if are_same(&self.draft_space(primary, space, listed)?.1, arguments)? {
                fitting.push((written, own));
            }
        }
        match fitting.iter().find(|it| it.0.parameters.is_empty()) {
            Some(full) => Some(full.clone()),
            None => {
                let partial = fitting.into_iter().at_most_one().ok()?;
                Some(partial.unwrap_or_else(|| (primary.clone(), arguments.to_vec())))
            }
        }
    }

    /// The instance of a function template with this head, which may have a body of its own.
    pub(super) fn function_definition(
        &mut self,
        head: Callable,
        space: SpaceId,
        arguments: &[Argument],
    ) -> Option<CallableId> {
        for written in self.specialisations(&head.name, space)? {
            let Item::Function(function) = &written.item else { return None };
            let patterns = written.patterns().unwrap_or_default();
            let listed = self.in_space(space, |typer| typer.template_arguments(patterns))?;
            let own = self.in_space(space, |typer| {
                typer.typed_head(&function.specifiers, &function.declarator)
            })?;
            let types = |it: &Callable| {
                let all = it.params.iter().chain([&it.result]);
                all.map(|it| Argument::Type(it.decayed())).collect_vec()
            };
            let given = &arguments[..listed.len().min(arguments.len())];
            if are_same(&listed, given)? && are_same(&types(&own), &types(&head))? {
                // An argument that is neither listed nor deduced would be a default.
                let is_determined = listed.len() == arguments.len() || arguments.len() == 1;
                (is_determined && self.is_only_template(&head.name, space)).then_some(())?;
                // Its text sees none of the parameters.
                self.space_mut(head.space).names.clear();
                self.space_mut(head.space).arguments.clear();
                return Some(self.new_callable(Callable { body: Some(function.clone()), ..head }));
            }
        }
        Some(self.new_callable(head))
    }

    fn is_only_template(&self, name: &str, space: SpaceId) -> bool {
        let Some(Binding::Functions(set)) = self.own_name(space, name) else { return false };
        set.iter().filter(|&&it| self.callable(it).template.is_some()).count() == 1
    }
}

/// `None` if they look the same, but C++ may tell them apart.
fn are_same(a: &[Argument], b: &[Argument]) -> Option<bool> {
    let is_vague = |it: &Argument| {
        it.as_type()
            .is_some_and(|it| super::overload::is_blurred(&it.ty) || it.marks.enumerators.is_some())
    };
    let keys = |all: &[Argument]| all.iter().map(Argument::key).collect_vec();
    if keys(a).iter().chain(&keys(b)).any(|key| key.contains("Unknown")) {
        return None;
    }
    let are_equal = keys(a) == keys(b);
    (!are_equal || !a.iter().any(is_vague)).then_some(are_equal)
}
