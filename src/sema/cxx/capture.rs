//! Works out what a lambda captures.

use itertools::Itertools;

use crate::preprocess::{Pragma, TokenKind};
use crate::sema::ir::*;
use crate::sema::scope::Binding;
use crate::sema::types::Qualified;
use crate::sema::{Origin, Typer, unwritten};
use crate::syntax::ast::{self, Base, Parameters};

pub struct Captured {
    /// The name by which the body finds it. That of a dissolved lambda's variable is no identifier.
    pub key: Name,
    pub label: Name,
    /// The type of its field.
    pub held: Qualified,
    pub value: Expr,
    /// The list of captures names it.
    pub is_listed: bool,
}

impl Typer<'_, '_> {
    /// The explicit captures in their order, then all others that the body may mean.
    pub(super) fn captured(
        &mut self,
        written: &ast::Lambda,
        place: ast::Place,
    ) -> Option<Vec<Captured>> {
        let Parameters::Typed { list, .. } = written.function.declarator.parameters()? else {
            return None;
        };
        let is_generic = list.iter().any(|it| matches!(it.specifiers.base, Base::Deduced));
        if is_generic || self.origin != Origin::Unit || self.function.is_none() {
            return None;
        }
        let listed = written.captures.iter();
        let mut wanted =
            listed.filter_map(|it| Some((it.name.clone()?, it.by_reference, true))).collect_vec();
        if let Some(default) = written.captures.iter().find(|it| it.name.is_none()) {
            let is_parameter =
                |name: &Name| list.iter().any(|it| it.declarator.name.as_ref() == Some(name));
            let names = self.automatic_names(written.function.body.place);
            for name in names.into_iter().chain(["this".into()]).filter(|it| !is_parameter(it)) {
                match self.dissolved_keys(&name) {
                    Some(keys) => wanted.extend(keys.iter().map(|it| (it.clone(), false, false))),
                    None if self.declared(&name).is_none() => {}
                    None => wanted.push((name, default.by_reference, false)),
                }
            }
        }
        let wanted = wanted.into_iter().unique_by(|it| it.0.clone());
        wanted.map(|it| self.capture(it, unwritten(place.span))).collect()
    }

    /// The hidden variables of the dissolved lambda that has this name.
    fn dissolved_keys(&self, name: &str) -> Option<&Vec<Name>> {
        let &Binding::Var(var) = self.declared(name)? else { return None };
        let Type::Record(closure) = self.program()[var].ty else { return None };
        self.unit.cxx.dissolved.get(&closure)
    }

    fn automatic_names(&self, body: ast::Place) -> Vec<Name> {
        let tokens = self.unit.tree.unit.tokens[body.tokens()].iter();
        let names = tokens
            .filter(|it| it.kind == TokenKind::Identifier)
            .map(|it| Name::from(String::from_utf8_lossy(&it.text)));
        let is_automatic = |name: &Name| match self.declared(name) {
            Some(&Binding::Var(var)) => self.program()[var].storage.is_automatic(),
            _ => false,
        };
        names.filter(is_automatic).unique().collect()
    }

    fn capture(&mut self, wanted: (Name, bool, bool), implied: Extent) -> Option<Captured> {
        let (key, by_reference, is_listed) = wanted;
        let &Binding::Var(var) = self.declared(&key)? else { return None };
        let (label, place) = (self.program()[var].name.clone(), self.variable(var, implied));
        let qualified = self.qualified(&place);
        if qualified.marks.is_iterator || matches!(place.ty, Type::Array(_, Length::Variable(_))) {
            return None;
        }
        if by_reference && &*key != "this" {
            let held = Qualified { is_reference: true, ..qualified.pointer_to() };
            let value = self.bind_reference(place, &held.ty);
            return Some(Captured { key, label, held, value, is_listed });
        }
        let is_plain = !place.ty.is_array()
            && !self.may_be_class(&place.ty)
            && self.program().layout(&place.ty).is_some();
        is_plain.then_some(Captured { key, label, held: qualified, value: place, is_listed })
    }

    /// Without a capture, only a constant's value can be used.
    pub(super) fn hide_outer_variables(&mut self, body: ast::Place) {
        for name in self.automatic_names(body).into_iter().chain(["this".into()]) {
            let Some(&Binding::Var(var)) = self.declared(&name) else { continue };
            if self.dissolved_keys(&name).is_none() {
                let value = self.unit.const_ints.get(&var).cloned().inspect(|it| self.rely_on(it));
                self.bind(&name, value.map_or(Binding::Unknown, |it| Binding::Value(Box::new(it))));
            }
        }
    }

    /// Declares the variable that stands for a capture in the body.
    pub(super) fn declare_captured(&mut self, captured: &Captured) -> VarId {
        let declared = Qualified { is_const: true, ..captured.held.clone() };
        let (storage, span) = (self.local_storage(), captured.value.span());
        let var = self.new_var(captured.label.clone(), &declared, storage, span);
        self.var_mut(var).hidden = (captured.key != captured.label).then_some(Hidden::Temporary);
        self.bind(&captured.key, Binding::Var(var));
        var
    }

    /// The list that names all of these, if it can take the place of the written one.
    pub(super) fn capture_list<'c>(
        &self,
        written: &ast::Lambda,
        captures: impl Iterator<Item = &'c Captured>,
    ) -> Option<CaptureList> {
        let Extent { span, opens, closes } = self.extent(written.list);
        let entry =
            |it: &Captured| (it.key == it.label).then(|| (it.key.clone(), it.held.is_reference));
        let names = captures.map(entry).collect::<Option<_>>()?;
        (opens && closes).then_some(CaptureList { span, names })
    }

    /// Whether the rest of the block only calls `name`, and has no loop that a launcher could run.
    pub(super) fn is_only_called(&self, name: &str, lambda: ast::Place) -> bool {
        let unit = &self.unit.tree.unit;
        let (first, mut depth) = (lambda.end as usize, 0);
        let rest = unit.tokens.get(first..).unwrap_or_default().windows(2).take_while(|pair| {
            depth += i32::from(*pair[0].text == *b"{") - i32::from(*pair[0].text == *b"}");
            depth >= 0
        });
        let rest = rest.collect_vec();
        let may_share = |pragma: &Pragma| {
            let words = ["for", "loop", "taskloop", "distribute", "target", "parallel"];
            (first..first + rest.len()).contains(&pragma.before)
                && pragma
                    .tokens
                    .iter()
                    .any(|it| words.iter().any(|word| *it.text == *word.as_bytes()))
        };
        rest.iter().all(|pair| *pair[0].text != *name.as_bytes() || *pair[1].text == *b"(")
            && !unit.pragmas.iter().any(may_share)
    }
}
