//! Divides a module between the file of plain kernels and that of tuned ones, and prints both parts.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::dialect::Dialect;
use super::own::{Outdated, OwnKernels};
use super::tidy::walk::{self, Node};
use super::verbatim::is_kept;
use crate::kernel::ir::{Expr, Function, FunctionKind, Module, Record, Ty};

type ByName<'m> = IndexMap<&'m str, &'m Function>;

/// From this many bytes of kernels on, a build takes seconds, and one for each kernel adds little.
const LARGE_TEXT: usize = 48 * 1024;

/// What `kernels/definitions.tera` lays out.
#[derive(Default, Serialize)]
pub struct Definitions {
    constants: Vec<Constant>,
    forward_records: Vec<String>,
    records: Vec<PrintedRecord>,
    tables: Vec<String>,
    atomics: Vec<String>,
    functions: Vec<String>,
    /// The user's own C++, and after it the kernels that hold their loops' text.
    cxx: Vec<String>,
    source_kernels: Vec<String>,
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
    by_name: ByName<'m>,
    plain: Vec<&'m Function>,
    /// Those that only tuned kernels need.
    pub tuned: Vec<&'m Function>,
    pub builds: Builds<'m>,
}

/// The kernels that a runtime which compiles them may build apart from the others.
#[derive(Default, Serialize)]
pub struct Builds<'m> {
    lazy_kernels: Vec<&'m str>,
    batching_kernels: Vec<&'m str>,
}

impl<'m> Parts<'m> {
    pub fn new<'a>(
        module: &'m Module,
        plain: impl Iterator<Item = &'a str>,
        tuned: impl Iterator<Item = &'a str>,
        dialect: &Dialect,
    ) -> Self {
        let by_name = module.functions.iter().map(|it| (&*it.name, it)).collect();
        let plain = reached(&by_name, plain);
        let names: FxHashSet<_> = plain.iter().map(|function| &function.name).collect();
        let mut tuned = reached(&by_name, tuned);
        tuned.retain(|function| !names.contains(&function.name));
        let parts = Parts { module, by_name, plain, tuned, builds: Builds::default() };
        if dialect.is_embedded() {
            Parts { builds: parts.plan_builds(dialect), ..parts }
        } else {
            parts
        }
    }

    fn plan_builds(&self, dialect: &Dialect) -> Builds<'m> {
        let bytes: usize =
            self.plain.iter().chain(&self.tuned).map(|it| dialect.function(it).len()).sum();
        let names = |test: &dyn Fn(&Function) -> bool| {
            self.kernels().filter(|it| test(it)).map(|it| &*it.name).collect()
        };
        Builds {
            lazy_kernels: names(&|_| bytes >= LARGE_TEXT),
            batching_kernels: names(&|kernel| kernel.batches_loads),
        }
    }

    /// A function's text, which for a kernel stands under a condition if there may be several builds.
    fn guarded(&self, function: &Function, text: String) -> String {
        let is_whole =
            self.builds.lazy_kernels.is_empty() && self.builds.batching_kernels.is_empty();
        if is_whole || function.kind != FunctionKind::Kernel {
            return text;
        }
        format!("#if OMP2GPU_BUILDS({})\n{text}\n#endif", function.name)
    }

    pub fn kernels(&self) -> impl Iterator<Item = &'m Function> {
        self.plain.iter().chain(&self.tuned).copied().filter(|it| it.kind == FunctionKind::Kernel)
    }

    pub fn plain_definitions(
        &self,
        dialect: &Dialect,
        own: OwnKernels,
    ) -> Result<Definitions, Outdated> {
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
        let text = |function: &&Function| match function.kind {
            FunctionKind::Kernel => {
                let text =
                    own.text(function, &self.with_callees(function), &self.module.source, dialect);
                text.map(|text| self.guarded(function, text))
            }
            _ => Ok(dialect.function(function)),
        };
        let (kept, lowered): (Vec<_>, Vec<_>) =
            others(&self.plain, dialect).partition(|it| is_kept(it));
        Ok(Definitions {
            atomics: atomics(&self.plain, dialect),
            functions: lowered.iter().map(text).try_collect()?,
            cxx: self
                .module
                .source
                .iter()
                .cloned()
                .map(Ok)
                .chain(kept.iter().map(text))
                .try_collect()?,
            source_kernels: kept.iter().map(|kernel| kernel.name.clone()).collect(),
            constants: self.module.constants.iter().map(constant).collect(),
            forward_records: forward.map(|record| dialect.type_name(&record.ty)).collect(),
            records: records.iter().map(print).collect(),
            tables: self.module.tables.iter().map(|table| dialect.table(table)).collect(),
        })
    }

    pub fn tuned_definitions(&self, dialect: &Dialect) -> Definitions {
        let functions =
            others(&self.tuned, dialect).map(|it| self.guarded(it, dialect.function(it))).collect();
        Definitions { atomics: atomics(&self.tuned, dialect), functions, ..Definitions::default() }
    }

    fn with_callees(&self, kernel: &'m Function) -> Vec<&'m Function> {
        reached(&self.by_name, [&*kernel.name].into_iter())
    }

    /// Those that the code names, and those that these name.
    fn records(&self) -> Vec<&'m Record> {
        let types = self
            .plain
            .iter()
            .chain(&self.tuned)
            .filter(|it| !is_kept(it))
            .flat_map(|it| walk::types_in(it));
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

fn atomics(functions: &[&Function], dialect: &Dialect) -> Vec<String> {
    functions.iter().filter_map(|function| dialect.native_atomic(function)).collect()
}

fn others<'a, 'm>(
    functions: &'a [&'m Function],
    dialect: &'a Dialect,
) -> impl Iterator<Item = &'a &'m Function> {
    functions.iter().filter(|function| dialect.native_atomic(function).is_none())
}

/// In the module's order.
fn reached<'a, 'm>(all: &ByName<'m>, roots: impl Iterator<Item = &'a str>) -> Vec<&'m Function> {
    let (mut pending, mut found) =
        (roots.filter_map(|name| all.get_index_of(name)).collect_vec(), BTreeSet::new());
    while let Some(at) = pending.pop() {
        if found.insert(at) {
            walk::each_in(&all[at].body, &mut |node| {
                if let Node::Expr(Expr::Call(name, _)) = node {
                    pending.extend(all.get_index_of(&**name));
                }
            });
        }
    }
    found.into_iter().map(|at| all[at]).collect()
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
