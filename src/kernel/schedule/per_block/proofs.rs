//! Proves the iterations of an inner loop independent, each time that the loop is reached.

use std::ops::Range;

use itertools::Itertools;

use super::BlockPlanner;
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::is_pure;
use crate::analysis::poly::Poly;
use crate::analysis::symbolic::{Access, Loop, LoopId};
use crate::ir::Stmt;
use crate::kernel::memory::Requirements;
use crate::kernel::schedule::{Sum, TINY_TRIPS};

/// Who would share a loop.
#[derive(Clone, Copy)]
pub(super) enum Sharers<'a, 'p> {
    /// Each has its own work arrays.
    Blocks,
    /// Those of one block, who fold these sums.
    Threads(&'a [Sum<'p>]),
}

pub(super) fn is_tiny(run: &Loop) -> bool {
    run.trips.as_ref().and_then(Poly::as_constant).is_some_and(|trips| trips <= TINY_TRIPS)
}

impl<'a, 'p> BlockPlanner<'a, 'p> {
    /// What it takes to share the loop `level`, while each sharer runs the rest of `whole`.
    pub(super) fn independent(
        &self,
        level: &'p Stmt,
        whole: &'p Stmt,
        scope: &'p Stmt,
        sharers: Sharers,
    ) -> Option<Requirements> {
        let (form, ids) = (Canonical::of(level)?, self.trace.loops_of(level).collect_vec());
        let (runs, wholes) = (self.trace.runs_of(level), self.trace.runs_of(whole));
        let sums = if let Sharers::Threads(sums) = sharers { sums } else { &[] };
        let is_fit = [runs.len(), wholes.len()] == [ids.len(); 2]
            && ids.iter().all(|id| self.trace[*id].completes)
            && !ids.iter().all(|id| is_tiny(&self.trace[*id]))
            && form.header_exprs().all(|expr| is_pure(self.memory.nest.program, expr));
        (is_fit && !self.may_stop(level) && self.keeps_registers(level, Some(form), scope, sums))
            .then_some(())?;
        let inside = self.declared_by(whole);
        let is_own = |access: &Access| match sharers {
            Sharers::Blocks => self.shared_buffer(access).is_none(),
            Sharers::Threads(_) => !self.is_common(access) || inside.contains(&access.address.root),
        };
        let mut proof = Requirements::default();
        for (id, run, whole) in itertools::izip!(ids, runs, wholes) {
            proof.extend(self.keeps_memory(level, run, Some(id), &is_own)?);
            proof.extend(self.never_meet(id, whole, &is_own)?);
        }
        Some(proof)
    }

    /// What it takes for the sharers of a loop not to meet in what they have in common.
    fn never_meet(
        &self,
        id: LoopId,
        whole: &Range<usize>,
        is_own: &dyn Fn(&Access) -> bool,
    ) -> Option<Requirements> {
        let (all, fixed) = (&self.trace.accesses[whole.clone()], self.around(id).collect_vec());
        let common = all.iter().filter(|access| !is_own(access)).collect_vec();
        let writes = || common.iter().filter(|access| access.writes);
        let is_repeated = |access: &Access| !access.context.loops.contains(&id);
        (!writes().any(|write| is_repeated(write))).then_some(())?;
        let written = writes().filter_map(|write| self.shared_buffer(write)).collect_vec();
        let counts = |access: &Access| all.as_ptr_range().contains(&std::ptr::from_ref(access));
        let mut proof =
            self.memory.prove(&[id], &fixed, &|at| written.contains(&at), &counts, &is_repeated)?;
        let is_used = |at: &usize| self.memory.buffers[*at].accesses.iter().any(|it| counts(it));
        for pairs in [&mut proof.no_alias, &mut proof.no_alias_or_same] {
            pairs.retain(|(a, b)| is_used(a) && is_used(b));
        }
        let work = writes().filter(|write| self.shared_buffer(write).is_none());
        for root in work.map(|write| &write.address.root).unique() {
            let alike = common.iter().copied().filter(|access| access.address.root == *root);
            proof.extend(self.memory.prove_in_work(id, &fixed, &alike.collect_vec())?);
        }
        Some(proof)
    }

    /// The loops around one, innermost first.
    pub(super) fn around(&self, id: LoopId) -> impl Iterator<Item = LoopId> {
        std::iter::successors(self.trace[id].outer, |id| self.trace[*id].outer)
    }

    pub(super) fn accesses(&self, stmt: &Stmt) -> impl Iterator<Item = &'a Access<'p>> {
        let trace = self.trace;
        trace.runs_of(stmt).iter().flat_map(move |run| &trace.accesses[run.clone()])
    }

    /// Whether it is to memory that the threads of a block have in common.
    pub(super) fn is_common(&self, access: &Access) -> bool {
        self.work.contains(&access.address.root) || self.shared_buffer(access).is_some()
    }

    /// The buffer of an access, unless that is only the pattern for private copies.
    pub(super) fn shared_buffer(&self, access: &Access) -> Option<usize> {
        let buffer = self.memory.buffer_of(&access.address.root);
        buffer.filter(|at| self.memory.buffers[*at].copy.is_none())
    }
}
