//! The table of macros: what each name means now, and why.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::definition::Definition;
use super::reliance::{Basis, Fact, Reliance};
use super::symbol::Symbol;

#[derive(Clone, Default)]
pub struct Entry {
    pub definition: Option<Rc<Definition>>,
    /// What the conditionals around its `#define` and `#undef` lines depend on.
    pub basis: Basis,
    /// A line of the unit, or the compiler, has replaced whatever a flag could make of it.
    pub is_set: bool,
    /// Other flags could give it a body that is no arithmetic constant.
    pub may_be_code: bool,
    /// Some line, active or not, gives it a body that is more than a hint to the compiler.
    pub is_substantial: bool,
    /// The table's clock when a line, active or not, last tried to change it.
    pub changed_at: u32,
    pub is_expanding: bool,
}

#[derive(Default)]
pub struct Macros {
    /// For each symbol, its place in `entries` counted from 1, or 0.
    places: Vec<u32>,
    entries: Vec<Entry>,
    /// What `#pragma push_macro` has saved.
    saved: FxHashMap<Symbol, Vec<Entry>>,
    pub clock: u32,
}

impl Macros {
    pub fn get(&self, name: Symbol) -> Option<&Entry> {
        let place = self.places.get(name.index())?.checked_sub(1)?;
        self.entries.get(place as usize)
    }

    pub fn definition(&self, name: Symbol) -> Option<&Rc<Definition>> {
        self.get(name)?.definition.as_ref()
    }

    pub fn is_defined(&self, name: Symbol) -> bool {
        self.definition(name).is_some()
    }

    pub fn entry(&mut self, name: Symbol) -> &mut Entry {
        if self.places.len() <= name.index() {
            self.places.resize(name.index() + 1, 0);
        }
        if self.places[name.index()] == 0 {
            self.entries.push(Entry::default());
            self.places[name.index()] = self.entries.len() as u32;
        }
        &mut self.entries[self.places[name.index()] as usize - 1]
    }

    /// Defines or undefines a name under conditionals that depend on `basis`.
    pub fn set(&mut self, name: Symbol, definition: Option<Rc<Definition>>, basis: Basis) {
        let entry = self.change(name);
        entry.may_be_code &= !basis.is_empty();
        (entry.definition, entry.basis, entry.is_set) = (definition, basis, true);
    }

    /// Defines a name as the compiler or a header that it has read does.
    pub fn adopt(&mut self, name: Symbol, definition: Rc<Definition>) {
        let was_known = self.get(name).is_some();
        let entry = if was_known { self.change(name) } else { self.entry(name) };
        (entry.definition, entry.basis) = (Some(definition), Basis::default());
        (entry.is_set, entry.is_substantial) = (true, true);
    }

    pub fn entries(&self) -> impl Iterator<Item = (Symbol, &Entry)> {
        (0..self.places.len()).map(Symbol::at).filter_map(|name| Some((name, self.get(name)?)))
    }

    /// Makes all that the user has done so far the work of flags, and lists the names so defined.
    pub fn make_flags(&mut self) -> Vec<Symbol> {
        let is_users = |entry: &Entry| {
            entry
                .definition
                .as_ref()
                .is_some_and(|it| !it.author.is_ambient() && it.dynamic.is_none())
        };
        for entry in self.entries.iter_mut().chain(self.saved.values_mut().flatten()) {
            entry.is_set = entry.definition.is_some() && !is_users(entry);
            (entry.basis, entry.may_be_code) = (Basis::default(), false);
        }
        self.entries().filter(|(_, entry)| is_users(entry)).map(|(name, _)| name).collect()
    }

    /// Notes a line that would change the name if the facts of `basis` were different.
    pub fn skip(&mut self, name: Symbol, basis: Basis, is_code: bool, reliance: &mut Reliance) {
        if !basis.is_empty() {
            let entry = self.change(name);
            entry.basis = reliance.union(entry.basis, basis);
            entry.may_be_code |= is_code;
        }
    }

    pub fn push(&mut self, name: Symbol) {
        let entry = self.entry(name).clone();
        self.saved.entry(name).or_default().push(entry);
    }

    pub fn pop(&mut self, name: Symbol) {
        if let Some(saved) = self.saved.get_mut(&name).and_then(Vec::pop) {
            let entry = self.change(name);
            *entry =
                Entry { changed_at: entry.changed_at, is_expanding: entry.is_expanding, ..saved };
        }
    }

    /// The facts that decide whether the name is defined.
    pub fn basis_of_definedness(&self, name: Symbol, reliance: &mut Reliance) -> Basis {
        match self.get(name) {
            Some(entry) if entry.is_set => entry.basis,
            entry => {
                let own = reliance.fact(Fact::Definedness(name));
                reliance.union(entry.map(|entry| entry.basis).unwrap_or_default(), own)
            }
        }
    }

    /// The facts that decide what the name is replaced with.
    pub fn basis_of_body(&self, name: Symbol, reliance: &mut Reliance) -> Basis {
        let basis = self.basis_of_definedness(name, reliance);
        if self.get(name).is_some_and(|entry| !entry.is_set && entry.definition.is_some()) {
            let body = reliance.fact(Fact::Body(name));
            return reliance.union(basis, body);
        }
        basis
    }

    fn change(&mut self, name: Symbol) -> &mut Entry {
        self.clock += 1;
        let now = self.clock;
        let entry = self.entry(name);
        entry.changed_at = now;
        entry
    }
}
