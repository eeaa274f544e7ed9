//! Namespaces and the scopes of classes, and how C++ finds a name in them.

use rustc_hash::FxHashMap;

use crate::sema::ir::{Name, Type};
use crate::sema::scope::Binding;
use crate::sema::{Origin, Typer};
use crate::syntax::ast::Using;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SpaceId(usize);

impl SpaceId {
    /// Its names are those of the file's scope.
    pub const GLOBAL: SpaceId = SpaceId(0);
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Namespace,
    Class,
    /// Holds the arguments of a template.
    Instance,
}

#[derive(Default)]
pub struct Space {
    pub kind: Kind,
    /// Its qualified name with a closing `::`.
    pub prefix: Name,
    pub parent: SpaceId,
    /// Each with the token from which on it is seen.
    pub names: FxHashMap<Name, (Binding, usize)>,
    /// Those of its `using namespace` directives, likewise.
    opened: Vec<(SpaceId, usize)>,
    /// For each part of it that is open, whether that is an unnamed namespace.
    unnamed: Vec<bool>,
    /// A template's parameters.
    pub arguments: Vec<(Name, super::Argument)>,
}

impl Typer<'_, '_> {
    pub(super) fn space(&self, id: SpaceId) -> &Space {
        &self.unit.cxx.spaces[id.0]
    }

    pub(super) fn space_mut(&mut self, id: SpaceId) -> &mut Space {
        &mut self.unit.cxx.spaces[id.0]
    }

    pub(super) fn new_space(&mut self, kind: Kind, parent: SpaceId, name: &str) -> SpaceId {
        let prefix = format!("{}{name}::", self.space(parent).prefix).into();
        self.unit.cxx.spaces.push(Space { kind, prefix, parent, ..Space::default() });
        SpaceId(self.unit.cxx.spaces.len() - 1)
    }

    /// A space and those around it, from the inside out.
    pub(super) fn spaces_from(&self, first: SpaceId) -> impl Iterator<Item = SpaceId> {
        let outer = |&it: &SpaceId| (it != SpaceId::GLOBAL).then(|| self.space(it).parent);
        std::iter::successors(Some(first), outer)
    }

    pub(super) fn is_in_template(&self, space: SpaceId) -> bool {
        self.spaces_from(space).any(|it| self.space(it).kind == Kind::Instance)
    }

    /// Tells apart the instances of the code in progress.
    pub(in crate::sema) fn instance_name(&self) -> Name {
        self.space(self.unit.cxx.space).prefix.clone()
    }

    pub(in crate::sema) fn is_in_unnamed_namespace(&self) -> bool {
        self.spaces_from(self.unit.cxx.space).any(|it| self.space(it).unnamed.contains(&true))
    }

    /// The space that takes the declarations made here, unless a C scope does.
    pub(in crate::sema) fn declaring_space(&self) -> Option<SpaceId> {
        let space = self.unit.cxx.space;
        (self.is_cxx() && self.at_file_scope() && space != SpaceId::GLOBAL).then_some(space)
    }

    /// Whether a name declared here can be spelled at the end of the unit.
    pub(in crate::sema) fn declares_in_public(&self) -> bool {
        let is_namespace = |it| self.space(it).kind == Kind::Namespace;
        self.declaring_space().is_none_or(|it| self.spaces_from(it).all(is_namespace))
    }

    pub(in crate::sema) fn qualify(&self, name: &Name) -> Name {
        let prefix = self.declaring_space().map(|space| &self.space(space).prefix);
        prefix.map_or(name.clone(), |prefix| format!("{prefix}{name}").into())
    }

    pub(in crate::sema) fn bind_in(&mut self, space: SpaceId, name: &Name, binding: Binding) {
        let is_ordered = self.space(space).kind == Kind::Namespace;
        let position = if is_ordered { self.unit.cxx.position } else { 0 };
        let names = &mut self.space_mut(space).names;
        let from = names.get(name).map_or(position, |earlier| earlier.1);
        names.insert(name.clone(), (binding.clone(), from));
        if space == SpaceId::GLOBAL {
            self.unit.scopes[0].names.insert(name.clone(), binding);
        }
    }

    pub(in crate::sema) fn own_name(&self, space: SpaceId, name: &str) -> Option<&Binding> {
        let (binding, from) = self.space(space).names.get(name)?;
        (*from <= self.unit.cxx.position).then_some(binding)
    }

    /// Every meaning that any namespace or class gives a name.
    pub(super) fn bindings_anywhere(&self, name: &str) -> Vec<Binding> {
        let found = self.unit.cxx.spaces.iter().filter_map(|space| space.names.get(name));
        found.map(|(binding, _)| binding.clone()).collect()
    }

    /// All that a name, which may be qualified, means here.
    pub(in crate::sema) fn meanings(&self, name: &str) -> Vec<&Binding> {
        match name.rsplit_once("::") {
            None => self.unqualified(name),
            Some(("", last)) => self.members_named(SpaceId::GLOBAL, last),
            Some((owner, last)) => match self.declared(owner).and_then(|it| self.space_of(it)) {
                Some(space) => self.members_named(space, last),
                None => Vec::new(),
            },
        }
    }

    pub(super) fn space_of(&self, binding: &Binding) -> Option<SpaceId> {
        match binding {
            Binding::Namespace(space) => Some(*space),
            Binding::Type(named) => match named.ty {
                Type::Record(record) => self.unit.cxx.classes.get(&record).map(|it| it.space),
                _ => named.marks.enumerators,
            },
            _ => None,
        }
    }

    pub(super) fn members_named(&self, space: SpaceId, name: &str) -> Vec<&Binding> {
        if let Some(own) = self.own_name(space, name) {
            return vec![own];
        }
        let mut opened = Vec::new();
        self.add_opened(space, &mut opened);
        opened.into_iter().filter_map(|it| self.own_name(it, name)).collect()
    }

    /// The names of an opened namespace count as those of the nearest one that holds both it and
    /// the directive.
    fn unqualified(&self, name: &str) -> Vec<&Binding> {
        let mut opened = Vec::new();
        for scope in self.unit.scopes[1..].iter().rev() {
            if let Some(local) = scope.names.get(name) {
                return vec![local];
            }
            scope.opened.iter().for_each(|&space| self.add_space(space, &mut opened));
        }
        for level in self.spaces_from(self.unit.cxx.space) {
            self.add_opened(level, &mut opened);
            let is_inside =
                |it: &SpaceId| *it != level && self.spaces_from(*it).any(|it| it == level);
            let spaces = [level].into_iter().chain(opened.iter().copied().filter(is_inside));
            let found: Vec<&Binding> = spaces.filter_map(|it| self.own_name(it, name)).collect();
            if !found.is_empty() {
                return found;
            }
        }
        Vec::new()
    }

    fn add_opened(&self, space: SpaceId, into: &mut Vec<SpaceId>) {
        let seen = self.space(space).opened.iter().filter(|it| it.1 <= self.unit.cxx.position);
        seen.for_each(|&(opened, _)| self.add_space(opened, into));
    }

    fn add_space(&self, space: SpaceId, into: &mut Vec<SpaceId>) {
        if !into.contains(&space) {
            into.push(space);
            self.add_opened(space, into);
        }
    }

    pub(in crate::sema) fn enter_namespace(&mut self, name: Option<&Name>) {
        let outer = self.unit.cxx.space;
        let inner = match name.map(|name| (name, self.own_name(outer, name))) {
            None => outer,
            Some((_, Some(&Binding::Namespace(known)))) => known,
            Some((name, _)) => {
                let space = self.new_space(Kind::Namespace, outer, name);
                self.bind(name, Binding::Namespace(space));
                space
            }
        };
        self.space_mut(inner).unnamed.push(name.is_none());
        self.unit.cxx.space = inner;
    }

    pub(in crate::sema) fn leave_namespace(&mut self) {
        let inner = self.unit.cxx.space;
        if self.space_mut(inner).unnamed.pop() == Some(false) {
            self.unit.cxx.space = self.space(inner).parent;
        }
    }

    pub(in crate::sema) fn using(&mut self, using: &Using) {
        match using {
            Using::Namespace(name) => {
                let Some(&Binding::Namespace(opened)) = self.declared(name) else { return };
                let (space, position) = (self.unit.cxx.space, self.unit.cxx.position);
                if self.at_file_scope() {
                    self.space_mut(space).opened.push((opened, position));
                } else {
                    self.innermost_scope().opened.push(opened);
                }
            }
            Using::Alias(alias, target) => {
                self.bind(alias, self.declared(target).cloned().unwrap_or(Binding::Unknown));
            }
            Using::Name(name) => {
                let last = Name::from(last_part(name));
                match self.declared(name).cloned() {
                    Some(Binding::Functions(set)) => {
                        set.into_iter().for_each(|it| self.add_overload(&last, it));
                    }
                    // A variable goes by its qualified name, and a library's function by its own.
                    Some(binding) => self.bind(&last, binding),
                    None if name.starts_with("::") => {}
                    None => self.bind(&last, Binding::Unknown),
                }
            }
        }
    }

    /// Works as if at file scope in `space`, wherever typing stands now.
    pub(super) fn in_space<T>(&mut self, space: SpaceId, work: impl FnOnce(&mut Self) -> T) -> T {
        let locals = self.unit.scopes.split_off(1);
        let outer = std::mem::replace(&mut self.unit.cxx.space, space);
        let saved = (self.origin, self.function, self.in_prototype, self.folds_consts);
        (self.origin, self.in_prototype, self.folds_consts) = (Origin::Unit, false, false);
        self.function = None;
        let outcome = work(self);
        (self.origin, self.function, self.in_prototype, self.folds_consts) = saved;
        self.unit.cxx.space = outer;
        self.unit.scopes.extend(locals);
        outcome
    }

    /// Declares the names of an enumeration where C++ finds them.
    pub(in crate::sema) fn enumerator_space(&mut self, names: &[&Name]) -> SpaceId {
        let space = self.new_space(Kind::Class, self.unit.cxx.space, "enum");
        for &name in names {
            self.bind_in(space, name, self.declared(name).cloned().unwrap_or(Binding::Unknown));
        }
        space
    }
}

pub fn last_part(name: &str) -> &str {
    name.rsplit_once("::").map_or(name, |(_, last)| last)
}
