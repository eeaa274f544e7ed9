//! Loop fission, for a loop over planes whose nests depend on one another. A block for each plane would
//! leave most of a device idle, so each nest gets a kernel, with a thread for each of its points.
//!
//! The directive's iterations are independent, and each still runs its nests in their order.

use itertools::Itertools;

use super::cost::device::NEAR_BYTES;
use super::{Level, Mapper, Mapping, Sums, step_of};
use crate::analysis::canonical::Canonical;
use crate::analysis::symbolic::Access;
use crate::ir::{Node, Stmt};
use crate::kernel::caches::Caches;
use crate::kernel::ir::Axis;
use crate::kernel::memory::{Memory, Requirements};
use crate::passes::device::slice::leave_out;

const AXES: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];

/// The kernels, in their order. `None` unless each has all three axes, and `plain` has not.
pub fn fission<'p>(
    memory: &Memory<'_, 'p>,
    plain: &Mapping,
    caches: &Caches,
) -> Option<Vec<Mapping<'p>>> {
    let (mapper, nest) = (Mapper::new(memory, caches), memory.nest);
    let (nests, leads): (Vec<_>, Vec<_>) =
        nest.body().as_list().iter().partition(|it| it.is_loop());
    let is_open = nests.len() > 1
        && plain.threads.len() < AXES.len()
        && plain.tuned.is_empty()
        && mapper.can_split_iterations()
        && !memory.roles.vars.keys().any(|var| memory.roles.is_folded(*var))
        && memory.scratch.is_empty()
        && memory.atomics.is_empty()
        && mapper.are_leads(&leads, nest.outer(), &nest.loops.iter().map(|it| it.0).collect_vec())
        && leads.iter().all(|it| memory.trace.accesses_of(it).is_empty());
    let mut requirements = is_open.then(Requirements::default)?;
    let levels = nests.iter().map(|it| mapper.levels_of(it, &mut requirements));
    let levels = levels.collect::<Option<Vec<_>>>()?;
    let part = |(own, mut levels): (&&Stmt, Vec<Level<'p>>)| {
        levels.iter_mut().for_each(|it| it.is_conditional &= !requirements.is_empty());
        let mut mapping = mapper.assign_axes(&levels, &AXES, requirements.clone());
        leave_out(
            &mut mapping.kernel,
            &nests.iter().map(|it| it.id).filter(|it| *it != own.id).collect_vec(),
        );
        mapping.bound()
    };
    Some(nests.iter().zip(levels).map(part).collect())
}

impl<'p> Mapper<'_, 'p> {
    /// The directive's loops, and as many perfectly nested ones of `stmt` as there are axes left.
    fn levels_of(&self, stmt: &'p Stmt, requirements: &mut Requirements) -> Option<Vec<Level<'p>>> {
        let (mut levels, mut fixed) = (self.declared_levels(), self.memory.parallel_loops());
        let own = self.memory.trace.accesses_of(stmt);
        let counts = |it: &Access| own.as_ptr_range().contains(&std::ptr::from_ref(it));
        let is_written =
            |at: usize| self.memory.buffers[at].accesses.iter().any(|it| it.writes && counts(it));
        let mut next = stmt;
        while levels.len() < AXES.len() {
            let (form, id) = (Canonical::of(next)?, self.memory.trace.loop_of(next)?);
            let is_plain = self.loops_in(next).first()?.id == next.id
                && self.trips_of(next).is_some()
                && form.header_exprs().all(|it| self.is_repeatable(Node::Expr(it)))
                && self.keeps_scalars_inside(next, &[])
                && self.keep_arrays_inside(&[next], &Sums::default());
            let is_repeated = |it: &Access| !it.context.loops.contains(&id);
            let proof = is_plain
                .then(|| self.memory.prove(&[id], &fixed, &is_written, &counts, &is_repeated))??;
            requirements.extend(proof);
            levels.push(Level { loops: vec![next], singles: Vec::new(), is_conditional: true });
            fixed.push(id);
            next = form.body.unwrapped();
        }
        let is_near = |it: &Access| {
            step_of(it, &fixed[fixed.len() - 1..]).is_some_and(|it| it.abs() <= NEAR_BYTES)
        };
        own.iter().filter(|it| it.writes).all(is_near).then_some(levels)
    }
}
