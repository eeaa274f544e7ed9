//! A thread's array stays in registers only if every subscript is a constant. The loops that walk small
//! arrays are therefore unrolled, further than a device's compiler would go by itself.

use itertools::Itertools;

use super::{Mapper, Mapping};
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::symbolic::{Access, LoopId, Root};
use crate::ir::Node;
use crate::passes::device::Binding;
use crate::passes::device::bind::bind;

/// Compilers see to less by themselves. Of more, too much would spill.
const BYTES: std::ops::RangeInclusive<u64> = 129..=1280;
const MOST_STEPS: i128 = 4096;
const MOST_OPERATIONS: i128 = 40_000;

impl<'p> Mapper<'_, 'p> {
    pub(super) fn with_arrays_in_registers(&self, mut plain: Mapping<'p>) -> Mapping<'p> {
        if let Some(loops) = self.walking_arrays(&plain) {
            let trace = self.memory.trace;
            bind(
                &mut plain.kernel,
                loops.into_iter().map(|id| (trace[id].stmt.id, Binding::Unrolled)),
            );
        }
        plain
    }

    /// The loops on which the subscripts of the thread's arrays depend, if unrolling can fix them all.
    fn walking_arrays(&self, plain: &Mapping) -> Option<Vec<LoopId>> {
        let (memory, trace, program) = (self.memory, self.memory.trace, self.nest.program);
        let array = |it: &Access| {
            let Root::Object(var) = it.address.root else { return None };
            (program[var].ty.is_array() && memory.buffer_of(&it.address.root).is_none())
                .then_some(var)
        };
        let own = trace.accesses.iter().filter(|it| array(it).is_some()).collect_vec();
        let sizes = own
            .iter()
            .filter_map(|it| array(it))
            .unique()
            .map(|it| program.size_of(&program[it].ty));
        (memory.scratch.is_empty() && BYTES.contains(&sizes.sum::<Option<u64>>()?)).then_some(())?;
        let is_used = |id: &LoopId| {
            own.iter().any(|it| it.address.offset.mentions(&|it| *it == Atom::Counter(*id)))
        };
        let loops = trace.loop_ids().filter(is_used).collect_vec();
        let is_fixed = |value: &Poly| {
            let is_unrolled = |it: &Atom| matches!(it, Atom::Counter(id) if loops.contains(id));
            !value.mentions(&|it| !is_unrolled(it) && !matches!(it, Atom::Op(..)))
        };
        let most = |id: &LoopId| {
            let trips = trace[*id].trips.as_ref().filter(|it| is_fixed(it))?;
            memory.with_bounds(|it| it.highest(trips))?.as_constant()
        };
        let steps = |id: &LoopId| {
            let around = self.loops_around(*id).filter(|it| loops.contains(it)).chain([*id]);
            around.map(|it| most(&it)).try_fold(1, |all: i128, it| all.checked_mul(it?))
        };
        let is_short = |id: &LoopId| {
            let stmt = trace[*id].stmt;
            !plain.axes.contains_key(&stmt.id)
                && self.operations(Node::Stmt(stmt), None) <= MOST_OPERATIONS
        };
        let is_open = own.iter().all(|it| is_fixed(&it.address.offset))
            && loops.iter().all(is_short)
            && loops.iter().map(steps).sum::<Option<i128>>()? <= MOST_STEPS;
        (is_open && !loops.is_empty()).then_some(loops)
    }
}
