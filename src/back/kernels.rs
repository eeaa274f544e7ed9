//! Divides a module between the file of plain kernels and that of tuned ones, and prints both parts.

use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::dialect::Dialect;
use super::tidy::walk::{self, Node};
use crate::kernel::ir::{Expr, Function, FunctionKind, Module, Record, Ty};

/// What `kernels/definitions.tera` lays out.
#[derive(Default, Serialize)]
pub struct Definitions {
    constants: Vec<Constant>,
    forward_records: Vec<String>,
    records: Vec<PrintedRecord>,
    tables: Vec<String>,
    atomics: Vec<String>,
    functions: Vec<String>,
}

#[derive(Serialize)]
struct Constant {
    name: String,
    value: String,
}

#[derive(Serialize)]
struct PrintedRecord {
    name: String,
    type_name: String,
    definition: String,
    size: Option<u64>,
}

/// The functions that some launcher starts, with those that they call. Callees come first.
pub struct Parts<'m> {
    module: &'m Module,
    plain: Vec<&'m Function>,
    /// Those that only tuned kernels need.
    pub tuned: Vec<&'m Function>,
}

impl<'m> Parts<'m> {
    pub fn new<'a>(
        module: &'m Module,
        plain: impl Iterator<Item = &'a str>,
        tuned: impl Iterator<Item = &'a str>,
    ) -> Self {
        let plain = reached(module, plain.collect());
        let names: FxHashSet<_> = plain.iter().map(|function| &function.name).collect();
        let mut tuned = reached(module, tuned.collect());
        tuned.retain(|function| !names.contains(&function.name));
        Parts { module, plain, tuned }
    }

    pub fn kernels(&self) -> impl Iterator<Item = &'m Function> {
        self.plain.iter().chain(&self.tuned).copied().filter(|it| it.kind == FunctionKind::Kernel)
    }

    pub fn plain_definitions(&self, dialect: &Dialect) -> Definitions {
        let constant = |(name, value): &(String, Expr)| Constant {
            name: name.clone(),
            value: dialect.constant(value),
        };
        let print = |record: &&Record| PrintedRecord {
            name: record_name(&record.ty).unwrap_or_default().to_owned(),
            type_name: dialect.type_name(&record.ty),
            definition: dialect.record(record),
            size: record.size,
        };
        let records = self.records();
        let fields = records.iter().flat_map(|record| &record.fields).map(|(_, ty)| ty);
        let pointed_to: FxHashSet<_> =
            fields.filter(|ty| holds_pointer(ty)).filter_map(record_name).collect();
        let forward = records
            .iter()
            .filter(|it| record_name(&it.ty).is_some_and(|it| pointed_to.contains(it)));
        Definitions {
            constants: self.module.constants.iter().map(constant).collect(),
            forward_records: forward.map(|record| dialect.type_name(&record.ty)).collect(),
            records: records.iter().map(print).collect(),
            tables: self.module.tables.iter().map(|table| dialect.table(table)).collect(),
            ..functions(&self.plain, dialect)
        }
    }

    pub fn tuned_definitions(&self, dialect: &Dialect) -> Definitions {
        functions(&self.tuned, dialect)
    }

    /// Those that the code names, and those that these name.
    fn records(&self) -> Vec<&'m Record> {
        let types = self.plain.iter().chain(&self.tuned).flat_map(|it| walk::types_in(it));
        let types = types.chain(self.module.tables.iter().map(|table| &table.ty));
        let (mut pending, mut used) =
            (types.filter_map(record_name).collect_vec(), FxHashSet::default());
        while let Some(name) = pending.pop() {
            if used.insert(name) {
                let named =
                    self.module.records.iter().filter(|it| record_name(&it.ty) == Some(name));
                pending
                    .extend(named.flat_map(|it| &it.fields).filter_map(|(_, ty)| record_name(ty)));
            }
        }
        let is_used =
            |record: &&Record| record_name(&record.ty).is_some_and(|it| used.contains(it));
        self.module.records.iter().filter(is_used).collect()
    }
}

fn functions(functions: &[&Function], dialect: &Dialect) -> Definitions {
    let mut definitions = Definitions::default();
    for function in functions {
        match dialect.native_atomic(function) {
            Some(line) => definitions.atomics.push(line),
            None => definitions.functions.push(dialect.function(function)),
        }
    }
    definitions
}

fn reached<'m>(module: &'m Module, roots: FxHashSet<&str>) -> Vec<&'m Function> {
    let (mut called, mut found) = (FxHashSet::default(), Vec::new());
    for function in module.functions.iter().rev() {
        if roots.contains(&*function.name) || called.contains(&function.name) {
            found.push(function);
            walk::each_in(&function.body, &mut |node| {
                if let Node::Expr(Expr::Call(name, _)) = node {
                    called.insert(name);
                }
            });
        }
    }
    found.reverse();
    found
}

/// The struct or union that a type is, holds or points to.
fn record_name(ty: &Ty) -> Option<&str> {
    match ty {
        Ty::Record { name, .. } => Some(name),
        Ty::Pointer(inner, _) | Ty::Array(inner, _) | Ty::Volatile(inner) | Ty::Const(inner) => {
            record_name(inner)
        }
        Ty::Void | Ty::Int(_) | Ty::Float | Ty::Double => None,
    }
}

fn holds_pointer(ty: &Ty) -> bool {
    match ty {
        Ty::Array(element, _) => holds_pointer(element),
        _ => matches!(ty, Ty::Pointer(..)),
    }
}
