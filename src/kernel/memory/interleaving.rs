//! Finds the pools whose threads can have their elements interleaved, so that adjacent threads use
//! adjacent memory.

use itertools::Itertools;

use super::{Memory, Own, Owner};
use crate::analysis::symbolic::{Root, Value};
use crate::ir::{Expr, ExprKind, Node, StmtKind, Type, VarId};

/// This many threads share a stretch of the pool.
pub const INTERLEAVED_THREADS: i128 = 16;

pub struct Interleaved {
    pub root: Root,
    pub element: Type,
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
        let copies = self.buffers.iter().filter_map(|buffer| {
            let copy =
                buffer.copy.as_ref().filter(|it| it.owner == Owner::Pool && it.offset.is_zero())?;
            let root = buffer.roots.iter().exactly_one().ok()?;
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

    /// `None` unless all accesses are to elements of one type, or to their members.
    fn by_elements(&self, root: Root) -> Option<Interleaved> {
        let own = self.trace.accesses.iter().filter(|access| access.address.root == root);
        let types = own.map(|access| element_of(access.expr).map(|it| &it.ty));
        let element =
            types.collect::<Option<Vec<_>>>()?.into_iter().all_equal_value().ok()?.clone();
        let is_plain = (element.is_arithmetic() || matches!(element, Type::Record(_)))
            && !self.nest.program.holds_pointer(&element);
        (is_plain && !self.reaches_library(&root)).then_some(Interleaved { root, element })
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

/// The outermost struct of which a place is a part, or else the place. A pointer must lead to that.
fn element_of(place: &Expr) -> Option<&Expr> {
    fn struct_around(place: &Expr) -> Option<&Expr> {
        if let ExprKind::Member { base, .. } = &place.kind {
            return struct_around(base).or(Some(base));
        }
        let ExprKind::Index(pointer, _) = &place.kind else { return None };
        if let ExprKind::Decay(array) = &pointer.kind { struct_around(array) } else { None }
    }
    let element = struct_around(place).unwrap_or(place);
    matches!(element.kind, ExprKind::Index(..) | ExprKind::Deref(_)).then_some(element)
}
