//! Collects the device code of one source file, sharing what several kernels use.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::ir::{Expr, Function, Module, Ty};
use super::names::{self, Namer};
use crate::sema::ir::{Program, RecordId, VarId};

#[derive(Clone)]
pub struct ModuleBuilder {
    pub module: Module,
    pub records: FxHashMap<RecordId, Ty>,
    pub tables: FxHashMap<VarId, String>,
    names: Namer,
    /// Every name that the user gave a variable or a field. Generated names avoid them all.
    users: Arc<Namer>,
    renamed: FxHashMap<String, String>,
    constants: Vec<(String, Expr, String)>,
    /// Each function as it was asked for, and the name that it got.
    functions: Vec<(Arc<Function>, String)>,
}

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
    pub fn new(users: Arc<Namer>) -> ModuleBuilder {
        let (module, records, tables, names, renamed) = Default::default();
        ModuleBuilder {
            module,
            records,
            tables,
            names,
            users,
            renamed,
            constants: Vec::new(),
            functions: Vec::new(),
        }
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
        if let Some((.., known)) =
            self.constants.iter().find(|(other, same, _)| other == name && *same == value)
        {
            return known.clone();
        }
        // As a macro, a short lower-case name could change a dialect's own words.
        let is_risky = !name.contains(|c: char| c.is_ascii_uppercase());
        let fresh = self.fresh(&if is_risky { name.to_ascii_uppercase() } else { name.into() });
        self.constants.push((name.into(), value.clone(), fresh.clone()));
        self.module.constants.push((fresh.clone(), value));
        fresh
    }

    /// Adds a function unless an equal one is there, and returns its name.
    pub fn function(&mut self, function: Function) -> String {
        if let Some((_, name)) = self.functions.iter().find(|(other, _)| **other == function) {
            return name.clone();
        }
        let name = self.fresh(&function.name);
        self.module.functions.push(Function { name: name.clone(), ..function.clone() });
        self.functions.push((Arc::new(function), name.clone()));
        name
    }
}
