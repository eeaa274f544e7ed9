//! Plans the memory of which each host thread has its own: as scratch, as a partial result, or as
//! something that only that thread's own iterations may use.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::carried::Afresh;
use super::reductions::{Accumulations, accumulated};
use super::{Buffer, Memory};
use crate::analysis::outside::{Contents, Outside};
use crate::analysis::partials::are_merged;
use crate::analysis::pointers::Object;
use crate::analysis::poly::Atom;
use crate::analysis::schedule::Schedule;
use crate::analysis::sites::Arrival;
use crate::analysis::symbolic::{Access, Root};
use crate::diagnostic::codes::loops as codes;
use crate::ir::{Declared, ExprKind, Init, Node, StmtKind, VarId};
use crate::kernel::Refusal;
use crate::kernel::checks::refuse;

impl<'p> Memory<'_, 'p> {
    /// A prediction. The launch checks it for all that the threads pass.
    pub fn is_per_thread(&self, buffer: &Buffer) -> bool {
        let (nest, root) = (self.nest, &buffer.roots[0]);
        let is_own_object =
            matches!(*root, Root::Object(var) if nest.site.is_thread_owned(nest.program, var));
        let may_be_own = || {
            nest.site.arrival() != Arrival::Alone
                && !matches!(root, Root::Object(_))
                && nest.threads.may_be_per_thread(nest.program, &self.objects(buffer))
        };
        is_own_object || self.is_copied(buffer) || self.is_chosen_by_number(buffer) || may_be_own()
    }

    /// Whether all threads read the buffer's pointer from one place, so that they share its target.
    pub(super) fn is_reached_alike(&self, buffer: &Buffer) -> bool {
        let (nest, pointers) = (self.nest, &self.nest.facts.pointers);
        let load = match buffer.roots[0] {
            Root::Pointer(var) => self.only_value(var),
            Root::Loaded { .. } => self.load_of(&buffer.roots[0]),
            Root::Object(_)
            | Root::Literal
            | Root::Allocated(_)
            | Root::Carried(_)
            | Root::Unknown => None,
        };
        let is_common = |load: &crate::ir::Expr| {
            let holders = pointers.objects_of(load);
            let is_single = |it| matches!(it, Object::Var(var) if !nest.program[var].ty.is_array());
            let is_one = |base| {
                !nest.threads.differs_by_thread(base)
                    || holders.iter().count() == 1 && holders.iter().all(is_single)
            };
            matches!(&load.kind, ExprKind::Member { base, .. } if is_one(base))
                && !nest.threads.may_be_per_thread(nest.program, &holders)
        };
        let has_slots =
            buffer.accesses.iter().any(|it| it.address.mentions(&|atom| *atom == Atom::Thread));
        !has_slots && !self.is_copied(buffer) && load.is_some_and(is_common)
    }

    /// The initial value of a local variable that nothing changes.
    fn only_value(&self, var: VarId) -> Option<&'p crate::ir::Expr> {
        let body =
            Node::Stmt(&self.nest.program[self.nest.site.function].definition.as_ref()?.body);
        let mut found = None;
        body.each_stmt(|stmt| {
            if let StmtKind::Decl(vars) = &stmt.kind
                && let Some(Declared { init: Some(Init::Value(value)), .. }) =
                    vars.iter().find(|it| it.var == var)
            {
                found = Some(value.without_casts());
            }
        });
        found.filter(|_| !self.nest.facts.pointers.is_ever_written(var))
    }

    /// Whether it is a `firstprivate` object, or the elements of a vector in one.
    fn is_copied(&self, buffer: &Buffer) -> bool {
        let is_copied = |root: &Root| matches!(root, Root::Object(var) if self.roles.vars.get(var).is_some_and(|it| it.is_copied));
        let is_of_vector = |load: &crate::ir::Expr| matches!(load.kind, ExprKind::Member { record, .. } if self.nest.program.is_vector(record));
        let root = &buffer.roots[0];
        is_copied(root)
            || matches!(root, Root::Loaded { from, .. } if is_copied(&from.root) && self.load_of(root).is_some_and(is_of_vector))
    }

    /// Kernels read the original of a `firstprivate` vector that they do not write.
    pub(super) fn check_copied_vectors(&self) -> Result<(), Refusal> {
        let nest = self.nest;
        for (&var, _) in self
            .roles
            .vars
            .iter()
            .filter(|it| it.1.is_copied && nest.program.holds_vector(&nest.program[*it.0].ty))
        {
            let elements = nest.facts.pointers.var_targets(var);
            let is_original = |it: &&Buffer| {
                it.is_written()
                    && (it.is_set || !self.is_copied(it))
                    && self.objects(it).may_overlap(&elements)
            };
            if let Some(buffer) = self.buffers.iter().find(is_original) {
                let message = format!(
                    "this may change what each thread's `{}` was copied from",
                    nest.name(var)
                );
                return Err(refuse(&codes::POINTERS, buffer.span, message));
            }
        }
        Ok(())
    }

    pub(super) fn is_chosen_by_number(&self, buffer: &Buffer) -> bool {
        let is_chosen = |access: &&Access| {
            access.address.mentions(&|atom| *atom == Atom::Thread)
                || self.by_number.chooses(self.nest, access.expr)
        };
        buffer.roots[0].origin().is_some_and(|var| self.by_number.holds(var))
            || buffer.accesses.iter().any(is_chosen)
    }

    pub(super) fn plan_per_thread(
        &mut self,
        index: usize,
        accumulations: &Accumulations<'p>,
    ) -> Result<(), Refusal> {
        let (nest, buffer) = (self.nest, &self.buffers[index]);
        let (span, is_copied) = (buffer.span, self.is_copied(buffer));
        if !buffer.is_written() {
            self.note_reads(index);
            return Ok(());
        }
        if !is_copied && only_accumulates(buffer, accumulations) {
            let op = accumulated(&buffer.accesses, accumulations);
            let objects = self.objects(buffer);
            let merged = are_merged(nest.facts, nest.threads, nest.site, &objects, op.as_ref());
            self.shows_thread = self.shows_thread.or(merged.is_none().then_some(span));
            self.buffers[index].is_per_thread = true;
            self.make_atomic(index, accumulations);
            return Ok(());
        }
        let outside = match is_copied {
            true => Outside::of_copy(),
            false => {
                Outside::of(nest.facts, &self.objects(buffer), nest.site, &FxHashSet::default())
            }
        };
        let proof = || self.prove_parallel(&|other| other == index).filter(|_| !is_copied);
        let is_idle = outside.is_surely_dead() && buffer.accesses.iter().all(|it| it.writes);
        if let Some(proof) = is_idle.then(proof).flatten() {
            self.required.extend(proof);
            self.buffers[index].is_per_thread = true;
            return Ok(());
        }
        let dead_after = self.testable(outside.dead_after).filter(|_| !buffer.is_set);
        let afresh =
            dead_after.as_ref().and_then(|_| self.afresh(buffer, outside.contents, accumulations));
        if let (Some(afresh), Some(dead_after)) = (afresh, dead_after) {
            if matches!(afresh, Afresh::OrOriginal) && outside.contents == Contents::Anything {
                self.note_reads(index);
            } else {
                self.buffers[index].is_per_thread = true;
            }
            return self.privatise(index, afresh, dead_after);
        }
        let proof = proof();
        if proof.is_none()
            && !buffer.is_set
            && let Some((covered, dead_after)) =
                nest.facts.lifetimes.prove(nest.facts, &self.objects(buffer), &nest.loops)
        {
            self.buffers[index].is_per_thread = true;
            return self.privatise(index, Afresh::Covered(covered), dead_after);
        }
        if proof.is_none() && self.take_as_sums(index) {
            return Ok(());
        }
        // Each thread's iterations then use its memory in place, side by side.
        let label = nest.sources.text(span);
        let message = format!("each thread's `{label}` may hold values that outlive an iteration");
        self.required.extend(proof.ok_or_else(|| refuse(&codes::CARRIED_STATE, span, message))?);
        self.shows_thread.get_or_insert(span);
        self.buffers[index].is_per_thread = true;
        Ok(())
    }

    /// Memory that is not known to differ is compared at launch.
    fn note_reads(&mut self, index: usize) {
        let (nest, buffer) = (self.nest, &self.buffers[index]);
        let is_table = buffer.accesses.iter().all(|access| access.expr.ty.is_pointer());
        let differs = matches!(buffer.roots[0], Root::Object(var) if nest.threads.var_differs_by_thread(var) && !self.is_copied(buffer));
        // Any thread may run any iteration, so their tables are expected to agree.
        let is_any_thread = matches!(self.sharing.schedule, Schedule::Dynamic { .. })
            && nest.site.arrival() == Arrival::Team;
        let is_table_of_own = matches!(buffer.roots[0], Root::Object(var) if nest.program[var].ty.is_array())
            && !buffer.accesses.iter().any(|it| self.by_number.chooses(nest, it.expr));
        if is_any_thread && is_table_of_own && self.prove_parallel(&|_| true).is_none() {
            return;
        }
        if differs || self.is_chosen_by_number(buffer) {
            let span = Some(buffer.span).filter(|_| !is_table);
            self.uses_number = self.uses_number.or(span);
            self.buffers[index].is_per_thread = true;
        }
    }
}

/// Whether all accesses are accumulations, with one operator for each member or fixed element.
pub(super) fn only_accumulates(buffer: &Buffer, accumulations: &Accumulations) -> bool {
    let updates = |accesses: &[&Access]| accumulated(accesses, accumulations).is_some();
    let member = |access: &&Access| {
        let ExprKind::Member { record, field, .. } = access.expr.kind else { return None };
        Some((record, field))
    };
    let element =
        |access: &&Access| access.address.offset.linear_in(&Atom::Thread)?.1.as_constant();
    let by_member = buffer.accesses.iter().copied().into_group_map_by(member);
    let by_element = buffer.accesses.iter().copied().into_group_map_by(element);
    updates(&buffer.accesses)
        || by_member.iter().all(|(member, accesses)| member.is_some() && updates(accesses))
        || by_element.iter().all(|(element, accesses)| element.is_some() && updates(accesses))
}
