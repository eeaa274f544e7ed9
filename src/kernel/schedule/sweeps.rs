//! The recipe for threads that each sweep a line by themselves, as in a tridiagonal solver.

use itertools::Itertools;

use super::{Mapper, Mapping, TINY_TRIPS, step_of};
use crate::analysis::canonical::Canonical;
use crate::analysis::poly::Poly;
use crate::analysis::symbolic::{LoopId, Root};
use crate::ir::{Type, VarId};
use crate::kernel::memory::Owner;
use crate::passes::device::prefetch::prefetch;

impl<'p> Mapper<'_, 'p> {
    /// Lets the sweeps prefetch. Three levels of threads hide the wait by themselves.
    pub(super) fn with_prefetches(&self, mut plain: Mapping<'p>) -> Mapping<'p> {
        let trace = self.memory.trace;
        let is_sweep =
            |id: &LoopId| !plain.axes.contains_key(&trace[*id].stmt.id) && self.is_sweep(*id);
        let sweeps = trace.loop_ids().filter(|id| plain.threads.len() < 3 && is_sweep(id));
        for stmt in sweeps.map(|id| trace[id].stmt.id).unique().collect_vec() {
            prefetch(&mut plain.kernel, stmt, &|var| self.is_pooled(var));
        }
        plain
    }

    /// Whether it is a long innermost loop of the nest itself, which stores as it goes.
    fn is_sweep(&self, id: LoopId) -> bool {
        let trace = self.memory.trace;
        let is_long = |id: &LoopId| {
            trace[*id].trips.as_ref().and_then(Poly::as_constant).is_none_or(|it| it > TINY_TRIPS)
        };
        let counts = Canonical::of(trace[id].stmt).is_some_and(|it| {
            it.step.is_none()
                && [Type::INT, Type::LONG, Type::SIZE].contains(&self.nest.program[it.var].ty)
        });
        let accesses = trace.accesses_of(trace[id].stmt);
        counts
            && is_long(&id)
            && super::holds(self.nest.body(), trace[id].stmt)
            && accesses.iter().all(|it| {
                it.context.loops.iter().rfind(|it| is_long(it)) == Some(&id)
                    || !it.context.loops.contains(&id)
            })
            && accesses.iter().any(|it| {
                it.writes && it.context.loops.contains(&id) && step_of(it, &[id]) != Some(0)
            })
    }

    /// `None` for an array or pointer that does not lead to global memory.
    fn is_pooled(&self, var: VarId) -> Option<bool> {
        let memory = self.memory;
        if memory.scratch.iter().any(|(own, _)| own.root() == Root::Object(var)) {
            return Some(true);
        }
        let region =
            memory.region_of(&Root::Object(var)).or(memory.region_of(&Root::Pointer(var)))?;
        match &memory.regions[region].copy {
            Some(copy) => (copy.owner == Owner::Pool).then_some(true),
            None => Some(false),
        }
    }
}
