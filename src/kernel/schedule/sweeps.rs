//! The recipe for threads that each sweep a line by themselves, as in a tridiagonal solver.

use itertools::Itertools;

use super::{Mapper, Mapping, TINY_TRIPS, holds, step_of};
use crate::analysis::canonical::Canonical;
use crate::analysis::poly::Poly;
use crate::analysis::symbolic::{Access, LoopId, Root};
use crate::ir::{Type, VarId};
use crate::passes::device::prefetch::prefetch;

impl<'p> Mapper<'_, 'p> {
    /// Lets the sweeps prefetch. Three levels of threads hide the wait by themselves.
    pub(super) fn with_prefetches(&self, mut plain: Mapping<'p>) -> Mapping<'p> {
        let (trace, program) = (self.memory.trace, self.nest.program);
        let is_serial = |id: &LoopId| {
            plain.threads.len() < 3 && !plain.kernel.bindings.contains_key(&trace[*id].stmt.id)
        };
        let sweeps = trace.loop_ids().filter(|id| is_serial(id) && self.is_sweep(*id));
        for stmt in sweeps.map(|id| trace[id].stmt).unique_by(|it| it.id).collect_vec() {
            for &callee in &self.nest.callees {
                let body = program[callee].definition.as_ref().map(|it| &it.body);
                if let Some(body) = body.filter(|it| holds(it, stmt)) {
                    plain.kernel.callees.entry(callee).or_insert_with(|| body.clone());
                }
            }
            prefetch(&mut plain.kernel, stmt.id, &|var| self.may_be_in_global_memory(var));
        }
        plain
    }

    /// Whether it is a long innermost loop that stores as it goes.
    fn is_sweep(&self, id: LoopId) -> bool {
        let (trace, program) = (self.memory.trace, self.nest.program);
        let is_long = |id: &&LoopId| {
            trace[**id].trips.as_ref().and_then(Poly::as_constant).is_none_or(|it| it > TINY_TRIPS)
        };
        let counts = Canonical::of(trace[id].stmt).is_some_and(|it| {
            it.step.is_none() && [Type::INT, Type::LONG, Type::SIZE].contains(&program[it.var].ty)
        });
        let accesses =
            || trace.accesses_of(trace[id].stmt).iter().filter(|it| it.context.loops.contains(&id));
        let is_innermost = |it: &Access| it.context.loops.iter().rfind(is_long) == Some(&id);
        counts
            && accesses().all(is_innermost)
            && accesses().any(|it| it.writes && step_of(it, &[id]) != Some(0))
    }

    fn may_be_in_global_memory(&self, var: VarId) -> bool {
        let root = Root::Object(var);
        self.nest.program[var].ty.is_pointer()
            || self.memory.buffer_of(&root).is_some()
            || self.memory.scratch.iter().any(|(own, _)| own.root() == root)
    }
}
