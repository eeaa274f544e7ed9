//! Collects the device code of one source file, sharing what several kernels use.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::ir::{Expr, Function, Module, Rounding, Ty};
use super::names::{self, Namer};
use crate::ir::{Program, RecordId, VarId};

/// All of it only grows, and in order, so that an attempt can be undone by cutting it back.
#[derive(Clone, Default)]
pub struct ModuleBuilder {
    pub module: Module,
    pub records: IndexMap<RecordId, Ty>,
    pub tables: IndexMap<VarId, String>,
    names: Namer,
    /// Every name that the user gave a variable or a field. Generated names avoid them all.
    users: Arc<Namer>,
    renamed: IndexMap<String, String>,
    constants: Wishes,
    functions: Wishes,
}

/// For each item of a list, the name that it asked for and how many had asked for that before.
#[derive(Clone, Default)]
struct Wishes(IndexSet<(String, usize)>);

pub fn user_names(program: &Program) -> Arc<Namer> {
    let fields = program
        .records
        .iter()
        .flat_map(|record| &record.fields)
        .filter_map(|field| field.name.as_ref());
    let mut names = Namer::default();
    program
        .vars
        .iter()
        .map(|var| &var.name)
        .chain(fields)
        .for_each(|name| names.reserve(name.to_string()));
    Arc::new(names)
}

impl ModuleBuilder {
    pub fn new(users: Arc<Namer>, rounding: Rounding) -> ModuleBuilder {
        let module = Module { rounding, ..Module::default() };
        ModuleBuilder { module, users, ..ModuleBuilder::default() }
    }

    /// Runs `build`, and takes back what it added if it fails.
    pub fn attempt<T, E>(&mut self, build: impl FnOnce(&mut Self) -> Result<T, E>) -> Result<T, E> {
        let (names, renamed) = (self.names.count(), self.renamed.len());
        let (constants, functions) = (self.constants.0.len(), self.functions.0.len());
        let (named_records, records) = (self.records.len(), self.module.records.len());
        let (tables, features) = (self.tables.len(), self.module.features.clone());
        build(self).inspect_err(|_| {
            self.names.truncate(names);
            self.renamed.truncate(renamed);
            self.constants.0.truncate(constants);
            self.module.constants.truncate(constants);
            self.functions.0.truncate(functions);
            self.module.functions.truncate(functions);
            self.records.truncate(named_records);
            self.module.records.truncate(records);
            self.tables.truncate(tables);
            self.module.tables.truncate(tables);
            self.module.features = features;
        })
    }

    /// A name at file scope that nothing can hide.
    pub fn fresh(&mut self, wish: &str) -> String {
        self.names.fresh_avoiding(wish, &self.users)
    }

    /// The same for a local name, which is the same wherever it is asked for.
    pub fn temporary(&mut self, wish: &str) -> String {
        if let Some(name) = self.renamed.get(wish) {
            return name.clone();
        }
        let name = self.fresh(wish);
        self.renamed.insert(wish.into(), name.clone());
        name
    }

    /// The user's own name, unless a dialect claims it.
    pub fn user_name(&mut self, name: &str) -> String {
        if names::legal(name) == name { name.into() } else { self.temporary(name) }
    }

    pub fn constant(&mut self, name: &str, value: Expr) -> String {
        let constants = &self.module.constants;
        if let Some(at) = self.constants.positions(name).find(|&at| constants[at].1 == value) {
            return constants[at].0.clone();
        }
        // As a macro, a short lower-case name could change a dialect's own words.
        let is_risky = !name.contains(|c: char| c.is_ascii_uppercase());
        let fresh = self.fresh(&if is_risky { name.to_ascii_uppercase() } else { name.into() });
        self.constants.push(name);
        self.module.constants.push((fresh.clone(), value));
        fresh
    }

    /// Adds a function unless an equal one is there, and returns its name.
    pub fn function(&mut self, mut function: Function) -> String {
        let wish = std::mem::take(&mut function.name);
        for known in self.functions.positions(&wish).map(|at| &self.module.functions[at]) {
            function.name.clone_from(&known.name);
            if function == *known {
                return function.name;
            }
        }
        let name = self.fresh(&wish);
        self.module.functions.push(Function { name: name.clone(), ..function });
        self.functions.push(&wish);
        name
    }
}

impl Wishes {
    fn positions(&self, wish: &str) -> impl Iterator<Item = usize> + use<'_> {
        let mut key = (wish.to_owned(), 0);
        (0..).map_while(move |earlier| {
            key.1 = earlier;
            self.0.get_index_of(&key)
        })
    }

    fn push(&mut self, wish: &str) {
        self.0.insert((wish.to_owned(), self.positions(wish).count()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_attempt_leaves_no_trace() {
        let mut builder = ModuleBuilder::default();
        builder.constant("N", Expr::name("first"));
        let failed = builder.attempt(|it| Err::<(), _>(it.constant("N", Expr::name("second"))));
        assert_eq!(failed, Err("N_2".into()));
        assert_eq!(builder.constant("N", Expr::name("third")), "N_2");
        assert_eq!(builder.constant("N", Expr::name("first")), "N");
        assert_eq!(builder.module.constants.len(), 2);
    }
}
