//! Lets a whole block of threads run one outer iteration together.
//!
//! All its threads follow the iteration's control flow and compute the same private values. The
//! work is done in phases: a nest of independent loops is shared among them, and any other statement
//! that changes what they have in common is left to the first. `phases` finds these, `proofs` and
//! `privates` show that they are right, `barriers` separates them, `steering` shows that all threads
//! reach those, `work` gives the block its arrays, `cleared` and `wavefront` find more to share, `loads` what to start early, and
//! `gains` tells the launcher when all this pays.

mod barriers;
mod cleared;
mod gains;
mod loads;
mod phases;
mod privates;
mod proofs;
mod steering;
mod wavefront;
mod work;

use itertools::Itertools;
use rustc_hash::FxHashSet;

pub use gains::Gains;

use super::{Level, Mapper, Mapping, Recipe, Sum, Tuning};
use crate::analysis::canonical::Canonical;
use crate::analysis::idioms::reduction_of;
use crate::analysis::symbolic::{Root, Trace};
use crate::ir::{Stmt, Type, VarId};
use crate::kernel::caches::Caches;
use crate::kernel::ir::Axis;
use crate::kernel::memory::{Memory, Requirements, Start};
use crate::kernel::plan::Threads;
use crate::kernel::roles::{Role, Variable};
use crate::passes::device::Scope;
use crate::passes::device::batch::batch_loads_first;
use crate::passes::device::bind::{divide, fence};
use crate::passes::device::skew::skew_in_block;

#[derive(Clone, Default)]
pub struct PerBlock {
    /// The work arrays that lie in shared memory, and their bytes. The others lie in a pool.
    pub in_group: Vec<(Root, i128)>,
    /// The types of the phases' sums.
    pub sum_types: Vec<Type>,
    pub requirements: Requirements,
    pub gains: Gains,
}

#[derive(Clone)]
pub struct Phase<'p> {
    pub stmt: &'p Stmt,
    /// The loops that are shared, first that for adjacent threads. With none, one thread runs it all.
    pub levels: Vec<&'p Stmt>,
    /// Scalars that every thread needs the whole sum of afterwards.
    pub sums: Vec<Sum<'p>>,
    pub waits_before: bool,
    pub waits_after: bool,
    /// For what one thread would run: how the block can share it after all.
    as_wavefront: Option<wavefront::Wavefront<'p>>,
    proof: Requirements,
}

struct BlockPlanner<'a, 'p> {
    mapper: Mapper<'a, 'p>,
    memory: &'a Memory<'a, 'p>,
    trace: &'a Trace<'p>,
    /// Private arrays that are too large for each thread of a block to have its own.
    work: FxHashSet<Root>,
    reorders_sums: bool,
}

/// The mapping to blocks, if there is one that spreads more loops than `plain`.
pub fn choose<'p>(
    memory: &Memory<'_, 'p>,
    plain: &Mapping<'p>,
    caches: &Caches,
    tuning: Tuning,
) -> Option<Mapping<'p>> {
    let (nest, trace) = (memory.nest, memory.trace);
    let is_left = |id| !plain.axes.contains_key(&trace[id].stmt.id) && !proofs::is_tiny(&trace[id]);
    let is_open =
        plain.tuned.is_empty() && plain.threads.len() < 3 && trace.loop_ids().any(is_left);
    (caches.has_groups && is_open && suits_blocks(memory)).then_some(())?;
    let planner = BlockPlanner {
        mapper: Mapper::new(memory, caches),
        memory,
        trace,
        work: work::find(memory),
        reorders_sums: tuning == Tuning::TilesAndLanes,
    };
    let declared = nest.loops.iter().map(|(stmt, _)| *stmt).collect_vec();
    let deeper = planner
        .level_on_groups()
        .and_then(|(stmt, proof)| planner.mapping(&[declared[0], stmt], proof, plain));
    deeper.or_else(|| planner.mapping(&declared, Requirements::default(), plain))
}

fn suits_blocks(memory: &Memory) -> bool {
    let (nest, roles) = (memory.nest, memory.roles);
    let is_plain = |(var, variable): (&VarId, &Variable)| match variable.role {
        Role::Reduced(_) => {
            !variable.in_callees
                && nest.program[*var].ty.is_scalar()
                && reduction_of(nest.program, nest.outer(), *var).is_some()
        }
        Role::Private => {
            !variable.is_last && (!variable.in_callees || nest.program[*var].ty.is_array())
        }
        Role::Value | Role::Memory | Role::Table => !variable.is_last,
        Role::Linear(_) | Role::Scanned(_) | Role::Running(_) | Role::Selected => false,
    };
    let mut copies = memory.buffers.iter().filter_map(|buffer| buffer.copy.as_ref());
    // What `calloc` clears is not in the trace.
    let mut calls = memory.trace.calls.iter().map(|call| &*nest.program[call.function].name);
    nest.loops.len() < 3
        && memory.atomics.is_empty()
        && roles.vars.iter().all(is_plain)
        && copies.all(|copy| !matches!(copy.start, Start::Identity(_)))
        && calls.all(|name| name != "calloc")
        && !nest.all_code().any(Stmt::holds_named_label)
}

impl<'p> BlockPlanner<'_, 'p> {
    /// Gives each iteration of the `outer` loops to a block.
    fn mapping(
        &self,
        outer: &[&'p Stmt],
        mut requirements: Requirements,
        plain: &Mapping<'p>,
    ) -> Option<Mapping<'p>> {
        let mut phases = self.phases(Canonical::of(outer.last()?)?.body)?;
        let axes = self.lay_out(outer, &phases).axes;
        let spreads_more =
            axes.len() > plain.axes.len() && plain.axes.keys().all(|id| axes.contains_key(id));
        (spreads_more && phases.iter().any(Phase::is_shared)).then_some(())?;
        // A wavefront leaves most of a block idle, so it counts as serial.
        let gains = self.gains(&phases, plain)?;
        phases.iter_mut().for_each(Phase::share_wavefront);
        let mut mapping = self.lay_out(outer, &phases);
        requirements.extend(self.place_barriers(&mut phases)?);
        phases.iter().for_each(|phase| requirements.extend(phase.proof.clone()));
        let mut sum_types = Vec::new();
        for sum in phases.iter().flat_map(|phase| &phase.sums) {
            sum_types.extend(Some(sum.ty.clone()).filter(|ty| !sum_types.contains(ty)));
        }
        mapping.per_block = Some(PerBlock {
            in_group: self.place_work(&phases, sum_types.len(), &mut requirements)?,
            gains,
            sum_types,
            requirements,
        });
        let mapping = Mapping {
            recipe: Recipe::BlockPerIteration,
            requirements: plain.requirements.clone(),
            ..mapping
        };
        Some(self.scheduled(mapping, &phases))
    }

    /// The recipe: put barriers round each phase, rfactor its sums, and bind its loops to the block's threads.
    fn scheduled(&self, mut mapping: Mapping<'p>, phases: &[Phase<'p>]) -> Mapping<'p> {
        let nest = self.memory.nest;
        let bodies = nest
            .callees
            .iter()
            .filter_map(|it| Some((*it, nest.program[*it].definition.as_ref()?.body.clone())));
        mapping.kernel.callees = bodies.collect();
        for Phase { stmt, sums, waits_before, waits_after, .. } in phases {
            // A reduction waits already.
            fence(&mut mapping.kernel, stmt.id, [*waits_before, *waits_after && sums.is_empty()]);
            super::lanes::factor(&mut mapping.kernel, stmt, sums, Scope::Block);
        }
        let mut mapping = mapping.bound();
        for (phase, loads) in phases.iter().filter_map(|it| Some((it, self.early_loads(it)?))) {
            batch_loads_first(&mut mapping.kernel, phase.stmt.id, &loads);
        }
        for phase in phases.iter().filter(|phase| phase.levels.len() > 1) {
            divide(&mut mapping.kernel, phase.stmt.id, &phase.levels);
        }
        for (outer, wavefront) in
            phases.iter().filter_map(|it| Some((it.stmt, it.as_wavefront.as_ref()?)))
        {
            skew_in_block(&mut mapping.kernel, [outer, wavefront.inner]);
        }
        mapping
    }

    fn lay_out(&self, outer: &[&'p Stmt], phases: &[Phase<'p>]) -> Mapping<'p> {
        let level = |loops, singles| Level { loops, singles, is_conditional: false };
        let (shared, singles): (Vec<_>, Vec<_>) = phases.iter().partition(|each| each.is_shared());
        let inner = level(
            shared.iter().flat_map(|phase| phase.levels.clone()).collect(),
            singles.iter().map(|phase| phase.stmt).collect(),
        );
        let mut mapping = self.mapper.unmapped();
        self.mapper.place_level(&inner, Axis::X, &mut mapping);
        mapping.description = format!("{} within a block", self.mapper.counters(&inner));
        for (stmt, (axis, name)) in outer.iter().rev().zip([(Axis::Y, 'y'), (Axis::Z, 'z')]) {
            let level = level(vec![stmt], Vec::new());
            let count = self.mapper.longest(&level).unwrap_or_else(gains::guessed_blocks);
            self.mapper.place_level(&level, axis, &mut mapping);
            mapping.threads.push(Threads { axis, count, is_conditional: false });
            mapping.description += &format!(", {} on {name}", self.mapper.counters(&level));
        }
        mapping
    }
}

impl<'p> Phase<'p> {
    fn single(stmt: &'p Stmt) -> Phase<'p> {
        let (levels, sums, proof) = Default::default();
        Phase {
            stmt,
            levels,
            sums,
            waits_before: false,
            waits_after: true,
            as_wavefront: None,
            proof,
        }
    }

    pub fn is_shared(&self) -> bool {
        !self.levels.is_empty()
    }
}
