//! Proves what rewrites have left to prove, or has the launcher test it.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::races::joined;
use super::{Buffer, Independence, Memory, Requirements};
use crate::analysis::coverage::Coverage;
use crate::analysis::dependence::Level;
use crate::analysis::distances::suits_wavefront;
use crate::analysis::effects::declared_in;
use crate::analysis::idioms::same;
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::steady::is_steady;
use crate::analysis::symbolic::{Access, LoopId, Root};
use crate::diagnostic::codes::loops as codes;
use crate::ir::{Node, NodeId, Order, Stmt, StmtKind, VarId};
use crate::kernel::Refusal;
use crate::kernel::checks::refuse;
use crate::kernel::roles::Role;

impl<'p> Memory<'_, 'p> {
    pub(super) fn discharge_rewrites(&mut self) -> Result<(), Refusal> {
        let Some(form) = self.nest.site.form.map(|it| it.get()) else { return Ok(()) };
        let message = "its iterations could not be proven independent";
        let refusal = || refuse(&codes::DEPENDENCE, self.nest.site.pragma(), message);
        let mut proof = self.test_of_guards().ok_or_else(refusal)?;
        let (facts, site) = (self.nest.facts, self.nest.site);
        for &var in &form.privatised {
            let message =
                format!("`{}` may pass values from one iteration to another", self.nest.name(var));
            // Otherwise a later run on the CPU could read what this one should have left.
            let is_new = || {
                crate::analysis::idioms::mentions(site.stmt, var) == 0
                    || declared_in(Node::Stmt(site.stmt)).contains(&var)
            };
            let holds =
                |all: &Vec<Poly>| is_new() || all.iter().all(|it| is_steady(facts, site, it));
            let conditions = self.conditions_of_privacy(self.nest.outer(), var, 0).filter(holds);
            let conditions = conditions
                .ok_or_else(|| refuse(&codes::CARRIED_STATE, self.nest.site.pragma(), message))?;
            conditions.into_iter().for_each(|it| proof.require(it));
        }
        proof.extend(self.proof_of_delays(&form.delayed).ok_or_else(refusal)?);
        if form.needs_no_alias {
            proof.extend(Requirements::of_no_alias(self.possible_overlaps()));
        }
        if form.order != Order::Promised {
            let is_counted = self.parallel_loops().iter().all(|id| self.trace[*id].trips.is_some());
            (is_counted && !self.shows_order() && !self.keeps_threads_apart())
                .then_some(())
                .ok_or_else(refusal)?;
            let order = if self.is_wavefront() {
                self.proof_of_wavefront()
            } else {
                self.proof_of_any_order()
            };
            let is_likely = |it: &Requirements| {
                self.is_wavefront()
                    || !it.no_alias.iter().any(|pair| self.may_update_in_place(*pair))
            };
            proof.extend(order.filter(is_likely).ok_or_else(refusal)?);
            self.sharing.independence = Independence::Proven;
        }
        self.required.extend(proof);
        Ok(())
    }

    /// What it takes for nothing to change what these statements read, but for their own results.
    fn proof_of_delays(&self, delayed: &[NodeId]) -> Option<Requirements> {
        let roots = |accesses: &'_ [Access], writes: bool| {
            let alike = accesses.iter().filter(|it| it.writes == writes);
            alike.map(|it| it.address.root.clone()).collect::<BTreeSet<_>>()
        };
        let mut inputs = BTreeSet::new();
        Node::Stmt(self.nest.outer()).each_stmt(|stmt| {
            if delayed.contains(&stmt.id) {
                let own = self.trace.accesses_of(stmt);
                inputs.extend(&roots(own, false) - &roots(own, true));
            }
        });
        let buffers = inputs.iter().filter_map(|it| self.buffer_of(it)).collect_vec();
        let is_steady =
            |at: &usize| !self.buffers[*at].is_written() && self.buffers[*at].is_shared();
        (inputs.is_disjoint(&roots(&self.trace.accesses, true)) && buffers.iter().all(is_steady))
            .then_some(())?;
        let mut pairs = if buffers.is_empty() { Vec::new() } else { self.possible_overlaps() };
        pairs.retain(|(a, b)| buffers.contains(a) || buffers.contains(b));
        Some(Requirements::of_no_alias(pairs))
    }

    /// Whether both have the same subscripts throughout. A caller may then pass one array for both,
    /// which the loop as it is written allows.
    fn may_update_in_place(&self, (a, b): (usize, usize)) -> bool {
        let accesses = [a, b].into_iter().flat_map(|it| &self.buffers[it].accesses);
        accesses.map(|it| it.expr.subscripts()).tuple_windows().all(|(a, b)| {
            a.len() > 1 && a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        })
    }

    /// What it takes for each block in `code` that declares `var` to write all that it reads of it.
    /// `depth` loops stand around `code`.
    fn conditions_of_privacy(&self, code: &'p Stmt, var: VarId, depth: usize) -> Option<Vec<Poly>> {
        let declares = |it: &Stmt| matches!(&it.kind, StmtKind::Decl(vars) if vars.iter().any(|it| it.var == var));
        if code.as_list().iter().any(declares) {
            // A scalar's uses are not in the trace.
            (!self.nest.program[var].ty.is_scalar()).then_some(())?;
            let own = self
                .trace
                .accesses_of(code)
                .iter()
                .filter(|it| it.address.root == Root::Object(var));
            let (nest, varies_in_launch) =
                ([Node::Stmt(self.nest.outer())], |atom: &Atom| self.varies_in_launch(atom));
            let coverage =
                Coverage::new(self.nest.facts, &nest, self.trace, &varies_in_launch, depth);
            return Some(coverage.of(&own.collect_vec(), &|_| false)?.conditions().to_vec());
        }
        let mut parts = Vec::new();
        Node::Stmt(code).each_child(&mut |it| {
            parts.extend(if let Node::Stmt(part) = it { Some(part) } else { None })
        });
        let each = parts
            .into_iter()
            .map(|it| self.conditions_of_privacy(it, var, depth + usize::from(code.is_loop())));
        Some(each.collect::<Option<Vec<_>>>()?.concat())
    }

    fn test_of_guards(&self) -> Option<Requirements> {
        let mut test = Requirements::default();
        for guard in self.probes.guards(self.trace) {
            match guard.as_constant() {
                Some(value) => (value >= 0).then_some(())?,
                None if guard.mentions(&|atom| self.varies_in_launch(atom)) => return None,
                None => test.require(guard.clone()),
            }
        }
        Some(test)
    }

    fn proof_of_any_order(&self) -> Option<Requirements> {
        match &self.sharing.independence {
            Independence::Proven => Some(Requirements::default()),
            Independence::Promised(proof) => proof.clone(),
        }
    }

    /// Memory of a thread's own may carry values between iterations that now run elsewhere.
    fn keeps_threads_apart(&self) -> bool {
        let has_own_loop = self.nest.site.construct.is_some_and(|it| it.body.is_some());
        let is_scratch = |it: &Buffer| {
            has_own_loop
                && it
                    .copy
                    .as_ref()
                    .is_some_and(|copy| matches!(copy.start, super::Start::Undefined))
        };
        self.buffers.iter().any(|it| it.is_written() && self.is_per_thread(it) && !is_scratch(it))
    }

    pub fn is_wavefront(&self) -> bool {
        self.nest.site.form.is_some_and(|form| form.get().order == Order::Wavefront)
    }

    fn proof_of_wavefront(&self) -> Option<Requirements> {
        let (loops, trace) = (self.parallel_loops(), self.trace);
        let is_box = |id: &LoopId| {
            trace[*id]
                .trips
                .as_ref()
                .is_some_and(|it| !it.mentions(&|atom| self.varies_in_launch(atom)))
        };
        let is_plain = self.atomics.is_empty()
            && self.uses_number.is_none()
            && !self
                .roles
                .vars
                .keys()
                .any(|var| self.roles.is_folded(*var) || self.by_number.holds(*var))
            && self.nest.loops.iter().all(|(_, form)| form.step.is_none());
        (is_plain && loops.len() == self.nest.loops.len() && loops.iter().all(is_box))
            .then_some(())?;
        let is_free = |atom: &Atom| self.is_free(atom, &loops);
        let level = Level {
            trace,
            loops: &loops,
            is_free: &is_free,
            varies_in_launch: &|atom| self.varies_in_launch(atom),
            trusts_pitches: false,
        };
        let mut proof = Requirements::of_no_alias(self.possible_overlaps());
        for buffer in self.buffers.iter().filter(|it| it.is_written()) {
            let nests = self.by_nest(buffer).filter(|_| !buffer.is_set)?;
            for ((first, a), (second, b)) in nests.iter().cartesian_product(&nests) {
                if first <= second && (a.writes || b.writes) {
                    let found = level.distances(a, b)?;
                    found.all.iter().all(|it| suits_wavefront(it, first < second)).then_some(())?;
                    found.conditions.into_iter().for_each(|it| proof.require(it));
                }
            }
        }
        Some(proof)
    }

    /// A buffer's accesses, each with the number of its statement in the body. `None` if some lie outside.
    fn by_nest(&self, buffer: &Buffer<'_, 'p>) -> Option<Vec<(usize, Access<'p>)>> {
        let (mut all, mut count) = (Vec::new(), 0);
        for (at, stmt) in self.nest.body().as_list().iter().enumerate() {
            let made = self.trace.accesses_of(stmt).as_ptr_range();
            let own = buffer.accesses.iter().filter(|it| made.contains(&std::ptr::from_ref(**it)));
            count += own.clone().count();
            all.extend(
                joined(own.map(|it| ((*it).clone(), false))).into_iter().map(|(it, _)| (at, it)),
            );
        }
        (count == buffer.accesses.len()).then_some(all)
    }

    /// Whether more than its memory accesses shows in which order the iterations run.
    pub fn shows_order(&self) -> bool {
        let is_ordered = |it: &crate::kernel::roles::Variable| {
            it.is_last || matches!(it.role, Role::Selected | Role::Scanned(_) | Role::Linear(_))
        };
        let is_deferred = |it: &crate::analysis::symbolic::Call| {
            crate::kernel::checks::DEFERRED.contains(&&*self.nest.program[it.function].name)
        };
        self.sharing.keeps_order()
            || self.roles.folds_in_order
            || self.roles.vars.values().any(is_ordered)
            || self.trace.calls.iter().any(is_deferred)
            || self.atomics.values().any(|it| it.capture.is_some() || it.is_ordered)
            || crate::kernel::target::asks_about_teams(self.nest)
    }
}
