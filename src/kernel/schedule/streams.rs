//! A short loop body that loads only a few bytes leaves the memory idle, since too few loads are under
//! way. Each thread then takes four iterations at once.
//!
//! The recipe: batch the loop.

use super::cost::Faster;
use super::cost::device::{NEAR_BYTES, POINTS_TO_FILL};
use super::{Mapper, Mapping, Recipe};
use crate::analysis::canonical::Canonical;
use crate::analysis::poly::{Op, Poly};
use crate::ir::{BinaryOp, Node};
use crate::passes::device::batch::{Batches, LONG_BATCH, batch};
use crate::passes::device::{LARGEST_BLOCK, Scope};

/// From more on, one load for each thread of a full device hides the memory's latency.
const MOST_BYTES: i128 = 8;
const LIGHT_BODY: i128 = 32;

impl<'p> Mapper<'_, 'p> {
    pub(super) fn as_stream(&self, plain: &Mapping<'p>) -> Option<Mapping<'p>> {
        let (outer, trace) = (self.nest.outer(), self.memory.trace);
        let reads = self.memory.buffers.iter().flat_map(|it| &it.accesses).filter(|it| !it.writes);
        let steps = reads.map(|it| super::step_of(it, &self.ids(&[outer])).map(i128::abs));
        let steps: Vec<_> = steps.collect::<Option<_>>()?;
        let is_stream = trace.loops.len() == 1
            && plain.tuned.is_empty()
            && self.nest.site.serial.is_none()
            && self.is_fixed_loop(outer, outer)
            && steps.iter().all(|it| *it <= NEAR_BYTES)
            && (1..=MOST_BYTES).contains(&steps.iter().sum())
            && self.operations(Node::Stmt(Canonical::of(outer)?.body), None) <= LIGHT_BODY;
        let trips = self.trips_of(outer).filter(|_| is_stream)?;
        let description = format!("{}, {LONG_BATCH} at a time", plain.description);
        let mapping = Mapping {
            recipe: Recipe::Stream,
            faster: Faster::Likely,
            description,
            ..plain.clone()
        };
        let mut mapping = mapping.needing(vec![trips + -(LONG_BATCH * POINTS_TO_FILL)])?;
        // Rounded down to whole blocks, so that nearly every thread has a whole batch.
        let blocks = Poly::op(
            Op::C(BinaryOp::Div),
            trips.clone(),
            Poly::constant(LONG_BATCH * LARGEST_BLOCK),
        );
        mapping.threads[0].count = &blocks * LARGEST_BLOCK;
        batch(&mut mapping.kernel, outer.id, (Batches::ThenTheRest, Scope::Lanes), &[]);
        Some(mapping)
    }
}
