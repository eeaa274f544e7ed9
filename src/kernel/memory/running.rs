//! Plans the sums of which each iteration sees the value so far: a prefix sum that a thread forms by
//! hand, the length of its list, or the positions of a counting sort.
//!
//! A thread's iterations are cut into parts. A first kernel finds what each part adds, so that each can
//! start from the sum of those before it.

use itertools::Itertools;

use super::copies::whole;
use super::{Buffer, Memory};
use crate::analysis::effects::Effects;
use crate::analysis::footprint::Mode;
use crate::analysis::poly::Poly;
use crate::analysis::slice;
use crate::analysis::symbolic::{Access, Root};
use crate::analysis::together::parts_ways;
use crate::diagnostic::codes::loops as codes;
use crate::ir::{Expr, ExprKind, Node, Stmt, StmtKind, VarId};
use crate::kernel::Refusal;
use crate::kernel::checks::refuse;
use crate::kernel::roles::{Role, additions_to};

/// Each part has its own copy of an array of sums.
const MOST_BYTES: u64 = 32 << 10;

#[derive(Default)]
pub struct Running {
    /// Scalars, and arrays of integers.
    pub sums: Vec<VarId>,
    /// The part of the body that adds to them.
    pub adding: Option<Stmt>,
    /// The array that gives the positions in some output. Parts may run at once only if the ranges
    /// that its elements pass through do not overlap.
    pub positions: Option<VarId>,
    /// The buffers in which no two iterations meet, as far as these sums go.
    pub(super) no_alias: Vec<usize>,
}

impl<'p> Memory<'_, 'p> {
    /// Takes a thread's own array as sums, if the loop only adds to it.
    pub(super) fn take_as_sums(&mut self, index: usize) -> bool {
        let (nest, buffer) = (self.nest, &self.buffers[index]);
        let Root::Object(var) = buffer.roots[0] else { return false };
        let (ty, variable) = (&nest.program[var].ty, &self.roles.vars[&var]);
        let bytes = nest.program.size_of(ty).filter(|it| *it <= MOST_BYTES);
        let fits = ty.is_array() && !nest.program.has_tunable_length(ty) && !variable.is_copied;
        let (Some(bytes), Some(additions)) = (bytes.filter(|_| fits), additions_to(nest, var))
        else {
            return false;
        };
        let is_added = |place: &Expr| {
            place.ty.is_integer()
                && ty.element() == Some(&place.ty)
                && additions.iter().any(|it| it.written_place().is_some_and(|it| it.id == place.id))
        };
        if !buffer.accesses.iter().all(|it| !it.writes || is_added(it.expr)) {
            return false;
        }
        let buffer = &mut self.buffers[index];
        buffer.usages = vec![whole(Mode::Write, &Poly::default(), &Poly::constant(bytes.into()))];
        buffer.is_per_thread = true;
        self.running.sums.push(var);
        self.running.no_alias.push(index);
        true
    }

    /// Notes the scalar sums, and the lists that they count.
    pub(super) fn find_running_scalars(&mut self) {
        let sums = self.roles.with_role(|role| matches!(role, Role::Running(_)));
        self.running.sums = sums.into_iter().sorted().collect();
        self.find_outputs();
    }

    pub(super) fn plan_running(&mut self) -> Result<(), Refusal> {
        let Some(&first) = self.running.sums.first() else { return Ok(()) };
        let (nest, span) = (self.nest, self.roles.vars[&first].span);
        self.find_outputs();
        let sliced = slice::of(nest.program, nest.body(), &self.running.sums);
        let sliced = sliced.filter(|it| self.can_run_ahead(it) && self.needs_nothing_else());
        let message = format!(
            "`{}` keeps its value from one iteration of a thread to the next",
            nest.name(first)
        );
        let sliced = sliced.ok_or_else(|| refuse(&codes::CARRIED_STATE, span, message))?;
        self.running.adding = Some(sliced.code);
        self.shows_thread.get_or_insert(span);
        Ok(())
    }

    /// Whether the slice reads nothing that the rest of the loop changes.
    fn can_run_ahead(&self, sliced: &slice::Slice) -> bool {
        let (nest, facts) = (self.nest, self.nest.facts);
        let is_register = |var: VarId| {
            nest.program[var].ty.is_scalar()
                && !facts.pointers.is_address_taken(var)
                && matches!(self.roles.role(var), None | Some(Role::Private))
        };
        let is_changed = |place: &Expr| {
            let var = place.enclosing_var();
            let is_own = var.is_some_and(|it| is_register(it) || self.running.sums.contains(&it));
            let is_place =
                (place.is_in_memory() || place.as_var().is_some()) && !place.ty.is_array();
            let is_set = var.is_some_and(|it| nest.effects.assigned.contains(&it));
            is_place
                && !is_own
                && (is_set || nest.effects.may_write(facts, place))
                && !self.is_read_first(place)
        };
        let callees = Effects::of(facts, &[Node::Stmt(&sliced.code)]).callees;
        let bodies = callees.iter().flat_map(|it| &nest.program[*it].definition).map(|it| &it.body);
        let is_set_afar = |var: &VarId| nest.effects.assigned_in_callees.contains(var);
        !bodies.chain([&sliced.code]).any(|code| Node::Stmt(code).any_expr(is_changed))
            && !sliced.needed.iter().any(is_set_afar)
            && self.running.sums.iter().all(|var| !self.roles.vars[var].in_callees)
    }

    /// Whether an iteration reads a place before it stores anything. That no other one stores there is
    /// proven later.
    fn is_read_first(&self, place: &Expr) -> bool {
        let accesses = &self.trace.accesses;
        let are_apart = self.nest.site.form.is_some_and(|it| it.get().needs_no_alias);
        let buffer = |it: &Access| self.buffer_of(&it.address.root);
        let is_store = |it: &Access| {
            it.writes
                && (!are_apart
                    || accesses
                        .iter()
                        .any(|own| own.expr.id == place.id && buffer(own) == buffer(it)))
                && !matches!(it.address.root, Root::Object(var) if self.running.sums.contains(&var))
        };
        let is_early = |(at, read): (usize, &Access)| {
            let inner = read.context.loops.get(1);
            let is_beside = |it: &&Access| inner.is_some_and(|id| it.context.loops.contains(id));
            self.buffer_of(&read.address.root).is_some()
                && !accesses[..at].iter().chain(accesses.iter().filter(is_beside)).any(is_store)
        };
        let mut reads =
            accesses.iter().enumerate().filter(|(_, it)| it.expr.id == place.id).peekable();
        reads.peek().is_some() && reads.all(is_early)
    }

    /// Reductions and pools are sized for a launch of one kernel.
    fn needs_nothing_else(&self) -> bool {
        let mut calls = self.trace.calls.iter().map(|it| it.function);
        self.nest.loops.len() == 1
            && !calls.any(|it| crate::kernel::deferred::stops(self.nest.program, it))
            && self.scratch.is_empty()
            && self.buffers.iter().all(|buffer| buffer.copy.is_none())
            && self.roles.vars.keys().all(|var| !self.roles.is_folded(*var))
    }

    fn find_outputs(&mut self) {
        for index in 0..self.buffers.len() {
            let Some(sum) = self.position_in(&self.buffers[index]) else { continue };
            if !self.nest.program[sum].ty.is_array()
                || *self.running.positions.get_or_insert(sum) == sum
            {
                self.running.no_alias.push(index);
            }
        }
    }

    /// The sum that gives a new position for each store to a buffer, which is used in no other way.
    fn position_in(&self, buffer: &Buffer<'_, 'p>) -> Option<VarId> {
        let [store] = buffer.accesses[..] else { return None };
        let ExprKind::Index(list, at) = &store.expr.kind else { return None };
        let at = at.without_implicit_casts();
        let sum = at.written_place().unwrap_or(at).enclosing_var()?;
        let additions =
            additions_to(self.nest, sum).filter(|_| self.running.sums.contains(&sum))?;
        let [step @ Expr { kind: ExprKind::Step { .. }, .. }] = additions[..] else { return None };
        let is_changed = |it: &Expr| {
            it.as_var().is_some_and(|var| {
                self.nest.effects.assigned.contains(&var) && !self.nest.program[var].ty.is_array()
                    || self.trace.locals.contains(&var)
            })
        };
        let is_fixed = store.address.root.is_invariant() && !Node::Expr(list).any_expr(is_changed);
        let is_new = at.id == step.id || at.as_var().is_some() && self.are_paired(store.expr, step);
        (store.writes && is_fixed && is_new).then_some(sum)
    }

    /// Whether `list[count] = ...` and `count++` are statements of one block, and so run equally often.
    fn are_paired(&self, place: &Expr, step: &Expr) -> bool {
        let mut found = false;
        Node::Stmt(self.nest.body()).each_stmt(|block| {
            let position = |test: &dyn Fn(&Expr) -> bool| {
                block
                    .as_list()
                    .iter()
                    .position(|it| matches!(&it.kind, StmtKind::Expr(it) if test(it)))
            };
            let store = position(&|it| it.written_place().is_some_and(|it| it.id == place.id));
            if let (Some(a), Some(b)) = (store, position(&|it| it.id == step.id)) {
                found |= !block.as_list()[a.min(b)..=a.max(b)].iter().any(parts_ways);
            }
        });
        found
    }
}
