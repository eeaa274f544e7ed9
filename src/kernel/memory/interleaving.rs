//! Finds the pools whose threads can have their elements interleaved, so that adjacent threads use
//! adjacent memory. Pointers into such an array move as they always do; only an access through one
//! multiplies its distance from the start.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Memory, Own, Owner};
use crate::analysis::symbolic::{Access, Root, Value};
use crate::ir::{Node, NodeId, StmtKind, Type, VarId};

/// This many threads share a stretch of the pool.
pub const INTERLEAVED_THREADS: i128 = 16;

pub struct Interleaved {
    pub root: Root,
    pub element: Type,
    pub places: FxHashSet<NodeId>,
}

impl Own {
    pub fn root(self) -> Root {
        match self {
            Own::Var(var) => Root::Object(var),
            Own::Allocation(call) => Root::Allocated(call),
        }
    }
}

impl Memory<'_, '_> {
    pub fn interleaved(&self) -> Vec<Interleaved> {
        let own = self.scratch.iter().filter_map(|(own, _)| match own {
            Own::Var(var) if !self.is_plain_array(*var) => None,
            Own::Var(_) | Own::Allocation(_) => self.by_elements(own.root()),
        });
        let copies = self.regions.iter().filter_map(|region| {
            let copy =
                region.copy.as_ref().filter(|it| it.owner == Owner::Pool && it.offset.is_zero())?;
            let root = region.roots.iter().exactly_one().ok()?;
            self.by_elements(root.clone()).filter(|found| found.element == copy.element)
        });
        own.chain(copies).collect()
    }

    /// Whether nothing fills or copies it as a whole.
    fn is_plain_array(&self, var: VarId) -> bool {
        let mut is_initialised = false;
        for code in self.nest.all_code() {
            Node::Stmt(code).each_stmt(|stmt| {
                if let StmtKind::Decl(vars) = &stmt.kind {
                    is_initialised |=
                        vars.iter().any(|each| each.var == var && each.init.is_some());
                }
            });
        }
        self.nest.program[var].ty.is_array()
            && !is_initialised
            && self.roles.vars.get(&var).is_none_or(|each| !each.is_last)
    }

    /// `None` unless all accesses are to numbers of one type, by code that reaches nothing else.
    fn by_elements(&self, root: Root) -> Option<Interleaved> {
        let (own, others): (Vec<&Access>, Vec<_>) =
            self.trace.accesses.iter().partition(|access| access.address.root == root);
        let element = own.iter().map(|access| &access.expr.ty).all_equal_value().ok()?.clone();
        let places: FxHashSet<_> = own.iter().map(|access| access.expr.id).collect();
        (element.is_arithmetic()
            && own.iter().all(|access| access.is_through_place())
            && !others.iter().any(|access| places.contains(&access.expr.id))
            && !self.reaches_library(&root))
        .then_some(Interleaved { root, element, places })
    }

    fn reaches_library(&self, root: &Root) -> bool {
        let leads_there = |arg: &Value| match arg {
            Value::Pointer(all) | Value::Copy(all) => {
                all.iter().flat_map(|each| self.trace.resolve(each)).any(|each| each.root == *root)
            }
            Value::Int(_) | Value::Other => false,
        };
        self.trace.calls.iter().any(|call| match &*self.nest.program[call.function].name {
            "free" | "__omp2gpu_delete" => false,
            "calloc" => *root == Root::Allocated(call.expr.id),
            _ => call.args.iter().any(leads_there),
        })
    }
}
