//! What the launcher weighs to choose between blocks and the plain kernel.

use itertools::Itertools;

use super::proofs::is_tiny;
use super::{BlockPlanner, Phase};
use crate::analysis::poly::{Op, Poly};
use crate::analysis::symbolic::{Access, LoopId};
use crate::ir::Stmt;
use crate::kernel::ir::Axis;
use crate::kernel::schedule::{GUESSED_TRIPS, Mapping};

/// With so many threads, the plain kernel fills any device.
const PLENTY: i128 = 1 << 16;
/// The phases that a block's size is chosen by.
const MOST_LENGTHS: usize = 2;

#[derive(Clone, Debug, Default)]
pub struct Gains {
    /// The threads that the plain kernel would have.
    pub threads: Poly,
    /// The iterations of the longest phase, or a guess.
    pub length: Poly,
    /// Adjacent threads of a block use adjacent memory, where those of the plain kernel would not.
    pub walks_rows: bool,
    /// There is a loop that a block cannot share.
    pub is_partly_serial: bool,
}

pub(super) fn guessed_blocks() -> Poly {
    Poly::constant(1 << 10)
}

impl<'p> BlockPlanner<'_, 'p> {
    /// `None` if blocks can never pay.
    pub(super) fn gains(&self, phases: &[Phase<'p>], plain: &Mapping) -> Option<Gains> {
        let shared = phases.iter().filter(|phase| phase.is_shared()).collect_vec();
        let on_x = self.trace.loops.iter().map(|each| each.stmt).unique_by(|stmt| stmt.id);
        let on_x = on_x.filter(|stmt| plain.axes.get(&stmt.id) == Some(&Axis::X));
        let along: i64 = shared.iter().map(|phase| self.nearness(phase.levels[0])).sum();
        let lengths = shared.iter().filter_map(|phase| self.length(phase)).unique();
        let length = lengths.take(MOST_LENGTHS).reduce(|a, b| Poly::op(Op::Max, a, b));
        let gains = Gains {
            threads: plain.threads.iter().fold(Poly::constant(1), |all, each| &all * &each.count),
            length: length.unwrap_or(Poly::constant(GUESSED_TRIPS[1] - 1)),
            walks_rows: along > on_x.map(|stmt| self.nearness(stmt)).sum(),
            is_partly_serial: self.is_partly_serial(&shared),
        };
        let always_helps = gains.walks_rows && !gains.is_partly_serial;
        // Two levels are seldom so short that a mostly idle block would do better.
        let may_be_few = gains.threads.as_constant() < Some(PLENTY)
            && !(gains.is_partly_serial && plain.threads.len() > 1);
        (always_helps || may_be_few).then_some(gains)
    }

    /// How many accesses move through memory in small steps along a loop. Those to a work array
    /// count less, because it may lie in shared memory.
    pub(super) fn nearness(&self, level: &Stmt) -> i64 {
        let ids = self.trace.loops_of(level).collect_vec();
        let is_near = |access: &&Access| {
            let step = super::super::step_of(access, &ids).filter(|_| !access.expr.ty.is_pointer());
            step.is_some_and(|step| step != 0 && step.abs() <= 16)
        };
        let near = self.accesses(level).filter(|access| self.is_common(access)).filter(is_near);
        let weight = |access: &Access| if self.shared_buffer(access).is_some() { 2 } else { 1 };
        near.map(|access| weight(access) << (2 * access.context.loops.len().min(8))).sum()
    }

    fn length(&self, phase: &Phase) -> Option<Poly> {
        phase.levels.iter().try_fold(Poly::constant(1), |product, level| {
            let trips = self.trace[self.trace.loop_of(level)?].trips.as_ref()?;
            Some(&product * &self.memory.with_bounds(|bounds| bounds.highest(trips))?)
        })
    }

    fn is_partly_serial(&self, shared: &[&Phase]) -> bool {
        let ids = shared.iter().flat_map(|phase| self.trace.loops_of(phase.stmt)).collect_vec();
        let above = ids.iter().flat_map(|id| self.around(*id)).collect_vec();
        let is_shared = |id: LoopId| self.around(id).chain([id]).any(|id| ids.contains(&id));
        let mut loops = self.trace.loop_ids();
        loops.any(|id| !(is_tiny(&self.trace[id]) || above.contains(&id) || is_shared(id)))
    }
}
