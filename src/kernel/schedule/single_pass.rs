//! Compilers hoist constants and addresses out of the loop in which a thread strides over its
//! iterations, although it nearly always has just one. In a long body that takes so many registers
//! that fewer threads run at once.
//!
//! The recipe: drop the stride of each level, for a grid that covers the nest.

use itertools::Itertools;

use super::cost::Faster;
use super::{Mapper, Mapping, Recipe, TINY_TRIPS};
use crate::analysis::canonical::Canonical;
use crate::analysis::poly::Poly;
use crate::ir::Node;
use crate::kernel::caches::Caches;
use crate::kernel::ir::Axis;
use crate::passes::device::batch::drop_stride;

const LONG_BODY: i128 = 64;
/// Fewer all run at once, whatever registers they take.
const FEW_POINTS: i128 = 1 << 15;

impl<'p> Mapper<'_, 'p> {
    pub(super) fn in_one_pass(&self, plain: &Mapping<'p>, caches: &Caches) -> Option<Mapping<'p>> {
        let (outer, trace) = (self.nest.outer(), self.memory.trace);
        let loops = trace.loops.iter().map(|it| it.stmt);
        let (spread, inner): (Vec<_>, Vec<_>) =
            loops.partition(|it| plain.axes.contains_key(&it.id));
        let is_open = plain.tuned.is_empty()
            && self.nest.site.serial.is_none()
            && caches.tables.is_empty()
            && !self.merges
            && spread.len() == plain.threads.len()
            && spread.iter().all(|it| self.is_fixed_loop(it, outer))
            && inner.iter().all(|it| self.guessed_trips(it) <= TINY_TRIPS);
        let body = Canonical::of(spread.last().filter(|_| is_open)?)?.body;
        (self.operations(Node::Stmt(body), None) >= LONG_BODY).then_some(())?;
        let mut mapping = Mapping {
            recipe: Recipe::SinglePass,
            faster: Faster::Surely,
            description: format!("{}, a thread for each iteration", plain.description),
            ..plain.clone()
        };
        for threads in &mut mapping.threads {
            let on_axis = spread.iter().filter(|it| plain.axes[&it.id] == threads.axis);
            let stmt = on_axis.exactly_one().ok()?;
            threads.count = self.trips_of(stmt)?.clone();
            drop_stride(&mut mapping.kernel, stmt.id, threads.axis, threads.axis == Axis::X);
        }
        let points = mapping.threads.iter().fold(Poly::constant(1), |all, it| &all * &it.count);
        points.as_constant().is_none_or(|it| it >= FEW_POINTS).then_some(mapping)
    }
}
