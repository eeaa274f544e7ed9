//! Compares the mappings of two forms of one loop.

use itertools::Itertools;

use super::{Recipe, Tuning};
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::symbolic::Access;
use crate::kernel::caches::Caches;
use crate::kernel::ir::Axis;
use crate::kernel::memory::Memory;

/// A level with fewer iterations adds little to a grid.
const LEAST_TRIPS: i128 = 16;

/// The greater is better, by the first field that differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub is_product: bool,
    /// Two levels of any length fill a device.
    fills_device: bool,
    /// Some threads side by side use adjacent memory, or work on a row together.
    is_coalesced: bool,
    is_tuned: bool,
    /// Fewer loops are left for each thread to run by itself.
    serial_depth: std::cmp::Reverse<usize>,
    /// Fewer arrays of a thread's own are walked by those loops.
    work_arrays: std::cmp::Reverse<usize>,
    /// Of two tuned forms that are otherwise alike, one may also read through shared memory.
    is_staged: bool,
    /// Or the lines that its threads sweep may.
    has_sweeps: bool,
}

impl Rank {
    /// Whether one launch of this is as good as many of `inner`.
    pub fn can_replace(self, inner: Rank) -> bool {
        let spread = |it: Rank| [it.is_product, it.fills_device, it.is_coalesced];
        spread(self).into_iter().zip(spread(inner)).all(|(own, other)| own >= other)
            && (self.fills_device || self.is_coalesced)
    }

    /// Whether a loop that this one has taken in loses nothing by it.
    pub fn keeps_all_of(self, part: Rank) -> bool {
        let gains =
            |it: Rank| [it.is_product, it.fills_device, it.is_coalesced, it.is_tuned, it.is_staged];
        gains(self).into_iter().zip(gains(part)).all(|(own, other)| own >= other)
            && self.has_sweeps >= part.has_sweeps
            && (self.serial_depth >= part.serial_depth || !part.fills_device)
    }

    /// Tiles add levels, but no points, so they fill a device no better.
    pub fn is_no_worse_than_tiled(self, tiled: Rank) -> bool {
        self >= Rank { fills_device: self.fills_device, ..tiled }
            && (self.fills_device || self.serial_depth >= tiled.serial_depth)
    }

    pub fn of(memory: &Memory, tuning: Tuning, caches: &Caches) -> Rank {
        let plain = &super::choose(memory, false, tuning, caches);
        let walks_rows = || {
            let blocks = super::per_block::choose(memory, plain, caches, tuning);
            blocks.and_then(|it| it.per_block).is_some_and(|it| it.gains.walks_rows)
        };
        let is_typical = |it: &&super::Mapping| it.lanes.as_ref().is_none_or(|it| !it.only_locate);
        let (best, trace) = (plain.tuned.last().filter(is_typical).unwrap_or(plain), memory.trace);
        let is_long = |trips: Option<&Poly>| {
            trips.and_then(Poly::as_constant).is_none_or(|trips| trips >= LEAST_TRIPS)
        };
        let levels = plain.threads.iter().filter(|it| is_long(Some(&it.count))).count();
        let axis = |id| best.axes.get(&trace[id].stmt.id).copied();
        let along: Vec<_> = trace.loop_ids().filter(|id| axis(*id) == Some(Axis::X)).collect();
        let accesses = || memory.buffers.iter().flat_map(|buffer| &buffer.accesses);
        let is_near =
            |it| super::step_of(it, &along).is_some_and(|step| (1..=64).contains(&step.abs()));
        let is_serial = |id: &&_| axis(**id).is_none() && is_long(trace[**id].trips.as_ref());
        let depths = accesses().map(|it| it.context.loops.iter().filter(is_serial).count());
        let is_private = |it: &&Access| {
            memory.buffer_of(&it.address.root).is_none_or(|at| memory.buffers[at].copy.is_some())
        };
        let is_walked = |it: &&Access| {
            let mut serial = it.context.loops.iter().filter(is_serial);
            serial.any(|id| it.address.mentions(&|atom| *atom == Atom::Counter(*id)))
        };
        let work = trace.accesses.iter().filter(is_private).filter(is_walked);
        Rank {
            work_arrays: std::cmp::Reverse(work.unique_by(|it| &it.address.root).count()),
            is_product: best.recipe == Recipe::Product,
            fills_device: levels + usize::from(best.lanes.is_some()) >= 2,
            is_coalesced: accesses().any(|it| !it.expr.ty.is_pointer() && is_near(it))
                || (!memory.is_wavefront() && walks_rows()),
            is_tuned: !plain.tuned.is_empty(),
            serial_depth: std::cmp::Reverse(depths.max().unwrap_or(0)),
            is_staged: plain.tuned.iter().any(|it| it.recipe == Recipe::SharedMemory),
            has_sweeps: super::Mapper::new(memory, caches).find_sweeps(plain).is_some(),
        }
    }
}
