//! A few very long sums cannot fill a device even with a block each, and the sums of a tall matrix's
//! columns would make a block stride through memory. Each sum is then cut into slices.
//!
//! The recipe: one kernel sums the slices, and a second one, with a block for each row, adds them up
//! and does the rest of the row.

use std::cmp::Ordering;

use itertools::Itertools;

use super::cost::Faster;
use super::lanes::{factor, parts_of};
use super::{Level, Mapper, Mapping, Recipe, RowLength, Sum, Sums, sums_in};
use crate::analysis::symbolic::Access;
use crate::ir::Stmt;
use crate::passes::device::bind::once_in;
use crate::passes::device::split_sums::{Rows, add_slices, sum_slices, up_to_the_loop};
use crate::passes::device::{LARGEST_BLOCK, Scope};

/// The most rows and their least length, for sums that walk along memory and for those across it.
const ALONG: (i128, i128) = (256, 1 << 15);
const ACROSS: (i128, i128) = (4096, 4096);
/// The slices' sums are numbered in an `int`.
const MOST_SUMS: usize = 16;

impl<'p> Mapper<'_, 'p> {
    /// `lanes` has only its `rows` bound.
    pub(super) fn with_slices(
        &self,
        lanes: &Mapping<'p>,
        rows: &'p Stmt,
        (level, sums): (&Level<'p>, &Sums<'p>),
    ) -> Option<[Mapping<'p>; 2]> {
        let (&[stmt], shape) = (&level.loops[..], lanes.lanes.as_ref()?) else { return None };
        let (RowLength::Known(length), sums) = (&shape.length, sums_in(sums, stmt)) else {
            return None;
        };
        let count = self.trips_of(rows)?;
        let is_open = self.has_groups
            && !self.merges
            && self.nest.site.scalars().epilogue.is_none()
            && (count - length).as_constant().is_none()
            && lanes.requirements.no_alias_or_same.is_empty()
            && self.runs_in_step(rows, stmt)
            && !sums.iter().any(Sum::follows_order)
            && self.can_run_early(stmt, sums);
        let ty = sums.iter().map(|sum| &sum.ty).all_equal_value().ok().filter(|_| is_open)?;
        let lie_together = shape.walks_rows != Ordering::Less;
        let (most, least) = if lie_together { ALONG } else { ACROSS };
        let both = Mapping { faster: Faster::Likely, ..lanes.clone() };
        let mut first = both.needing(vec![length + -least, &-count + most])?;
        let mut second = first.clone();
        let (nest, singles) = (
            Rows { rows: rows.id, inner: stmt.id },
            level.singles.iter().map(|it| it.id).collect_vec(),
        );

        up_to_the_loop(&mut first.kernel, nest, &singles);
        let (parts, stores) = parts_of(&mut first.kernel, stmt, sums, Scope::Lanes);
        (parts.len() <= MOST_SUMS).then_some(())?;
        first.kernel.remove(&stores);
        sum_slices(&mut first.kernel, nest, &parts, lie_together);

        once_in(&mut second.kernel, &singles, Scope::FullBlock);
        let (parts, _) = factor(&mut second.kernel, stmt, sums, Scope::FullBlock);
        add_slices(&mut second.kernel, nest, &parts);

        let (slice_sums, name) = (Some((ty.clone(), parts.len() as i128)), self.counters(level));
        let finished = |recipe, description, mapping| Mapping {
            recipe,
            description,
            group: Some([LARGEST_BLOCK, 1]),
            batches_loads: true,
            slice_sums: slice_sums.clone(),
            ..mapping
        };
        Some([
            finished(Recipe::Slices, format!("the sums over {name}, in slices"), first),
            finished(Recipe::SliceSums, "a block adds up each row's slices".into(), second),
        ])
    }

    /// Whether a loop leaves nothing but its sums, and reads no memory that the nest writes.
    fn can_run_early(&self, stmt: &Stmt, sums: &[Sum]) -> bool {
        let is_unwritten = |access: &Access| {
            let buffer = self.memory.buffer_of(&access.address.root);
            buffer.is_none_or(|at| !self.memory.buffers[at].is_written())
        };
        let mut accesses = self.memory.trace.accesses_of(stmt).iter();
        accesses.all(|it| is_unwritten(it) || sums.iter().any(|sum| sum.takes_over(it)))
    }
}
