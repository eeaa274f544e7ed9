//! Which variables belong to one iteration of a nest, and so may be moved or copied with it.

use itertools::Itertools;

use super::Context;
use crate::analysis::effects::{Effects, assigned_in, declared_in};
use crate::analysis::liveness::Liveness;
use crate::ir::*;

impl Context<'_, '_> {
    /// Whether the nest declares it, or each thread has its own.
    pub(super) fn is_own(&self, var: VarId, nest: &Stmt) -> bool {
        let lists =
            |it: &Clause| !matches!(it, Clause::Reduction { .. }) && it.privatised().contains(&var);
        let declares = |code| declared_in(Node::Stmt(code)).contains(&var);
        (self.program[var].storage.is_automatic() && (declares(nest) || declares(self.site.stmt)))
            || self.site.clauses().any(lists)
            || self.site.is_thread_owned(self.program, var)
            || var.0 as usize >= self.program.vars.len()
    }

    /// The same for a scalar that only its name leads to. The counters of inner loops count too: a
    /// form is planned only if the loop as written leaves no value in them.
    pub(super) fn is_own_scalar(&self, var: VarId, nest: &Stmt) -> bool {
        let counts = |it: &Stmt| {
            crate::analysis::canonical::Canonical::of(it).is_some_and(|it| it.var == var)
        };
        let is_counter =
            || self.site.code().is_some_and(|code| super::shape::any_stmt(code, counts));
        self.program[var].ty.is_scalar()
            && !self.program[var].is_volatile
            && !self.facts.pointers.is_address_taken(var)
            && (self.is_own(var, nest) || is_counter())
    }

    /// The same for one that no callee can name either.
    pub(super) fn is_local_scalar(&self, var: VarId, nest: &Stmt) -> bool {
        self.program[var].storage.is_automatic() && self.is_own_scalar(var, nest)
    }

    /// Whether it is such a scalar, and nothing reads what the loop `stmt` leaves in it.
    pub(super) fn ends_with_loop(&self, var: VarId, stmt: &Stmt, nest: &Stmt) -> bool {
        self.is_local_scalar(var, nest)
            && self.is_scratch(var, nest)
            && !Liveness::of(var).is_live_after(stmt, nest)
    }

    /// Whether the site's directive has it in a `reduction` clause.
    pub(super) fn reduces(&self, var: VarId) -> bool {
        let lists =
            |it: &Clause| matches!(it, Clause::Reduction { .. }) && it.privatised().contains(&var);
        self.site.clauses().any(lists)
    }

    /// The arrays, structs and addressed scalars that `code` names and may change.
    pub(super) fn written_memory(&self, code: &Stmt) -> Vec<VarId> {
        let node = Node::Stmt(code);
        let effects = std::cell::LazyCell::new(|| Effects::of(self.facts, &[node]));
        let (assigned, mut named) = (assigned_in(node), Vec::new());
        node.each_expr(|expr| named.extend(expr.as_var()));
        let is_written = |var: &VarId| match self.facts.pointers.is_address_taken(*var) {
            true => assigned.contains(var) || effects.may_write_through_pointer(self.facts, *var),
            false => assigned.contains(var) && !self.program[*var].ty.is_scalar(),
        };
        named.into_iter().unique().filter(is_written).collect()
    }

    /// Those of them that are private to `nest`, of which `code` is a part.
    pub(super) fn own_memory(&self, nest: &Stmt, code: &Stmt) -> Vec<VarId> {
        self.written_memory(code).into_iter().filter(|var| self.is_own(*var, nest)).collect()
    }

    /// Whether the loop writes an array of its thread's that may outlive it.
    pub fn has_outer_work_arrays(&self) -> bool {
        let code = self.site.code().unwrap_or(self.site.stmt);
        self.own_memory(code, code).iter().any(|it| !self.is_scratch(*it, code))
    }

    /// Whether it is private, and has no value before the nest and no reader after it.
    pub(super) fn is_scratch(&self, var: VarId, nest: &Stmt) -> bool {
        let lists = |it: &Clause| matches!(it, Clause::Private(vars) if vars.contains(&var));
        declared_in(Node::Stmt(nest)).contains(&var) || self.site.clauses().any(lists)
    }
}
